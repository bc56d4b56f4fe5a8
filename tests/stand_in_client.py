"""A program that takes a client's place. It does what the plan in its first argument says, and notes what it saw.

It imports little, because every test of `verify` starts it.
"""

import json
import os
import socket
import sys
import time

plan_path, *arguments = sys.argv[1:]
with open(plan_path, encoding="utf-8") as file:
    plan = json.load(file)


def files_in_home():
    found = {}
    for folder, _, names in os.walk(os.environ["HOME"]):
        for name in names:
            with open(path := os.path.join(folder, name), "rb") as file:
                found[os.path.relpath(path, os.environ["HOME"]).replace(os.sep, "/")] = file.read().decode("latin-1")
    return found


def connect(url):
    host, port = url.split("/")[2].split(":")
    return socket.create_connection((host, int(port)), timeout=5)


def post(url, request):
    """Send the request, in which PROMPT stands for the last argument, and return the whole answer."""
    body = json.dumps(request).replace("PROMPT", arguments[-1]).encode()
    with connect(url) as connection:
        if plan.get("chunked"):
            framing = b"transfer-encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
        else:
            framing = b"content-length: %d\r\n\r\n%b" % (len(body), body)
        connection.sendall(b"POST /v1/messages HTTP/1.1\r\n" + framing)
        return connection.makefile("rb").read().decode()


def start_children():
    """Start a child, and a daemon that has left both its parent and its process group."""
    import subprocess

    sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
    pids = [subprocess.Popen(sleeper).pid]
    if sys.platform == "linux":
        detach = "import subprocess, sys; print(subprocess.Popen(sys.argv[1:], start_new_session=True, stdout=-3).pid)"
        pids.append(int(subprocess.check_output([sys.executable, "-S", "-c", detach, *sleeper])))
    return pids


def is_open(url):
    try:
        connect(url).close()
    except OSError:
        return False
    return True


seen = {"arguments": arguments, "environment": dict(os.environ), "folder": os.getcwd(), "files": files_in_home()}
seen["pids"] = [os.getpid(), *(start_children() if plan.get("children") else ())]
seen["proxy_is_open"] = is_open(os.environ["HTTPS_PROXY"]) if plan.get("try_proxy") else None
urls = [value for name, value in os.environ.items() if name.endswith("_BASE_URL")]
url = urls[0] if urls else json.loads(seen["files"][".pi/agent/models.json"])["providers"]["mock"]["baseUrl"]
seen["answers"] = [post(url, request) for request in plan["requests"]]
with open(f"{plan_path}.new", "w", encoding="utf-8") as file:
    json.dump(seen, file)
os.replace(f"{plan_path}.new", f"{plan_path}.seen")
print(plan.get("says", ""), file=sys.stderr, flush=True)
time.sleep(plan.get("sleeps", 0))
sys.exit(plan.get("exit_code", 0))
