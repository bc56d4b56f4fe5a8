"""The calls of the Windows API that Python's standard library does not offer. Import this module only on Windows."""

from __future__ import annotations

import ctypes
import msvcrt
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"  # This tells mypy to skip the rest on other systems.

_GENERIC_READ, _DELETE = 0x8000_0000, 0x1_0000
_FILE_SHARE_READ, _FILE_SHARE_DELETE, _FILE_SHARE_ALL = 1, 4, 7
_OPEN_EXISTING = 3
_FILE_READ_ATTRIBUTES, _FILE_FLAG_BACKUP_SEMANTICS = 0x80, 0x200_0000  # The flag lets a folder be opened too.
_FILE_BASIC_INFO = 0
_TICKS_BEFORE_1970 = 116_444_736_000_000_000  # Windows counts steps of 100 ns since 1601.
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_LOCKFILE_FAIL_IMMEDIATELY, _LOCKFILE_EXCLUSIVE_LOCK = 1, 2
_ERROR_SHARING_VIOLATION, _ERROR_LOCK_VIOLATION = 32, 33
_WHOLE_FILE = (0xFFFF_FFFF, 0xFFFF_FFFF)  # The length of a locked range, as its low and high halves.


class _Overlapped(ctypes.Structure):
    """Where a locked range starts. With every field zero, that is the start of the file."""

    _fields_ = (
        ("Internal", ctypes.c_size_t),
        ("InternalHigh", ctypes.c_size_t),
        ("Offset", wintypes.DWORD),
        ("OffsetHigh", wintypes.DWORD),
        ("hEvent", wintypes.HANDLE),
    )


class _BasicInfo(ctypes.Structure):
    _fields_ = (
        ("CreationTime", ctypes.c_int64),
        ("LastAccessTime", ctypes.c_int64),
        ("LastWriteTime", ctypes.c_int64),
        ("ChangeTime", ctypes.c_int64),
        ("FileAttributes", wintypes.DWORD),
    )


_DWORD, _HANDLE = wintypes.DWORD, wintypes.HANDLE
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.argtypes = (wintypes.LPCWSTR, _DWORD, _DWORD, wintypes.LPVOID, _DWORD, _DWORD, _HANDLE)
_kernel.CreateFileW.restype = _HANDLE
_kernel.CloseHandle.argtypes = (_HANDLE,)
_kernel.GetFileInformationByHandleEx.argtypes = (_HANDLE, ctypes.c_int, ctypes.POINTER(_BasicInfo), _DWORD)
_kernel.LockFileEx.argtypes = (_HANDLE, _DWORD, _DWORD, _DWORD, _DWORD, ctypes.POINTER(_Overlapped))
_kernel.UnlockFileEx.argtypes = (_HANDLE, _DWORD, _DWORD, _DWORD, ctypes.POINTER(_Overlapped))


def is_open_for_writing(path: str) -> bool:
    return _conflicts(path, _GENERIC_READ, _FILE_SHARE_READ | _FILE_SHARE_DELETE)


def is_pinned(path: str) -> bool:
    """Whether a handle keeps the file from being renamed or deleted."""
    return _conflicts(path, _DELETE, _FILE_SHARE_ALL)


def _conflicts(path: str, access: int, sharing: int) -> bool:
    """Whether an open handle denies this access, or has an access that `sharing` denies."""
    handle = _kernel.CreateFileW(path, access, sharing, None, _OPEN_EXISTING, 0, None)
    if handle == _INVALID_HANDLE:
        return ctypes.get_last_error() == _ERROR_SHARING_VIOLATION
    _kernel.CloseHandle(handle)
    return False


def open_deletable(path: str) -> int:
    """Open a file for reading, and return a descriptor that does not keep its name from being deleted."""
    handle = _kernel.CreateFileW(path, _GENERIC_READ, _FILE_SHARE_ALL, None, _OPEN_EXISTING, 0, None)
    if handle == _INVALID_HANDLE:
        number = ctypes.WinError(ctypes.get_last_error()).errno or 0
        raise OSError(number, os.strerror(number), path)  # This is worded as `open` would word it.
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def change_time(path: str) -> int:
    """When the file's content or status last changed, in nanoseconds since 1970; 0 if that is not known."""
    handle = _kernel.CreateFileW(
        path, _FILE_READ_ATTRIBUTES, _FILE_SHARE_ALL, None, _OPEN_EXISTING, _FILE_FLAG_BACKUP_SEMANTICS, None
    )
    if handle == _INVALID_HANDLE:
        return 0
    info = _BasicInfo()
    is_known = _kernel.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info))
    _kernel.CloseHandle(handle)
    return max(0, int(info.ChangeTime) - _TICKS_BEFORE_1970) * 100 if is_known else 0


def try_lock(descriptor: int, shared: bool) -> bool:
    flags = _LOCKFILE_FAIL_IMMEDIATELY | (0 if shared else _LOCKFILE_EXCLUSIVE_LOCK)
    if _kernel.LockFileEx(msvcrt.get_osfhandle(descriptor), flags, 0, *_WHOLE_FILE, _Overlapped()):
        return True
    if (error := ctypes.get_last_error()) != _ERROR_LOCK_VIOLATION:
        raise ctypes.WinError(error)
    return False


def unlock(descriptor: int) -> None:
    """Does nothing if the descriptor holds no lock."""
    _kernel.UnlockFileEx(msvcrt.get_osfhandle(descriptor), 0, *_WHOLE_FILE, _Overlapped())
