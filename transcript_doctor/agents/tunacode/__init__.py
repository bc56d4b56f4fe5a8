"""TunaCode: `~/.local/share/tunacode/sessions/<project hash>_<session id>.json`."""
