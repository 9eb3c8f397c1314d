"""Crashes on purpose, after a child has run. faulthandler must still print the stack."""

import ctypes
import faulthandler
import subprocess

EGL_OPENGL_API = 0x30A2

faulthandler.enable()
ctypes.CDLL("libEGL.so.1").eglBindAPI(EGL_OPENGL_API)
subprocess.run(["true"], check=True)
ctypes.string_at(8)
