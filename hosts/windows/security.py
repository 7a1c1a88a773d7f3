"""Windows ignores a folder's mode bits, so an access list keeps other users out."""

import ctypes
import sys
from pathlib import Path

assert sys.platform == "win32"

# Nothing from above; all rights, passed down, for the system, administrators and the owner.
_OWNER_ONLY = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;OW)"
_SDDL_REVISION, _DACL_SECURITY_INFORMATION = 1, 4


def restrict_to_owner(folder: Path) -> None:
    advapi = ctypes.WinDLL("advapi32", use_last_error=True)
    descriptor = ctypes.c_void_p()
    parse = advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
    try:
        if not (
            parse(_OWNER_ONLY, _SDDL_REVISION, ctypes.byref(descriptor), None)
            and advapi.SetFileSecurityW(str(folder), _DACL_SECURITY_INFORMATION, descriptor)
        ):
            raise ctypes.WinError(ctypes.get_last_error())
    finally:
        ctypes.WinDLL("kernel32").LocalFree(descriptor)
