"""termdrive's permission modes as Codex's approval policies and sandboxes."""

from termdrive.values import Json

# When Codex asks, and what it may touch without asking.
_MODES = {
    "default": ("on-request", "readOnly"),
    "plan": ("never", "readOnly"),
    "acceptEdits": ("on-request", "workspaceWrite"),
    "auto": ("on-request", "workspaceWrite"),
    "dontAsk": ("never", "workspaceWrite"),
    "bypassPermissions": ("never", "dangerFullAccess"),
}
_WORKSPACE_KEYS = {
    "network_access": "networkAccess",
    "writable_roots": "writableRoots",
    "exclude_slash_tmp": "excludeSlashTmp",
    "exclude_tmpdir_env_var": "excludeTmpdirEnvVar",
}


def settings_for(mode: str, sandbox: Json, config: Json) -> Json:
    """A sandbox keeps what the user has set for it: as it is now, or else as in their config."""
    approval, kind = _MODES[mode]
    if sandbox.get("type") != kind:
        theirs = (kind == "workspaceWrite" and config.get("sandbox_workspace_write")) or {}
        kept = {ours: theirs[key] for key, ours in _WORKSPACE_KEYS.items() if key in theirs}
        sandbox = {"type": kind, **kept}
    return {"approvalPolicy": approval, "sandboxPolicy": sandbox}


def name_of(approval: object, sandbox: Json, before: str | None) -> str:
    """The mode that allows as much as these settings do."""
    now = ("never" if approval == "never" else "on-request", sandbox["type"])
    if before and _MODES.get(before) == now:
        return before
    return next((mode for mode, pair in _MODES.items() if pair == now), "bypassPermissions")
