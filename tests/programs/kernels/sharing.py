"""What the loops share: a headless context, buffers and textures that CUDA can map, and the command line."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import moderngl
from cuda.bindings import runtime

FRAMES = 3
SIDE = 64
FLOATS = SIDE * SIDE
GL_TEXTURE_2D = 0x0DE1

gl = moderngl.create_context(standalone=True, backend="egl")
gl.simple_framebuffer((SIDE, SIDE)).use()
program = gl.program(
    vertex_shader="#version 330\nin vec4 p; void main() { gl_Position = p; }",
    fragment_shader="#version 330\nout vec4 c; void main() { c = vec4(1); }",
)


def checked(result: tuple[Any, ...]) -> Any:
    """The first output of a runtime call that succeeded."""
    if result[0] != 0:
        raise RuntimeError(f"CUDA error {result[0]}")
    return result[1] if len(result) > 1 else None


class Points:
    """A vertex buffer of SIDE x SIDE floats. Once mapped, array libraries can wrap it."""

    def __init__(self) -> None:
        self.buffer = gl.buffer(reserve=4 * FLOATS, dynamic=True)
        self.vertices = gl.vertex_array(program, [(self.buffer, "4f", "p")])
        self.resource = checked(runtime.cudaGraphicsGLRegisterBuffer(self.buffer.glo, 0))

    @contextmanager
    def mapped(self, stream: int = 0) -> Iterator["Points"]:
        checked(runtime.cudaGraphicsMapResources(1, self.resource, stream))
        pointer = checked(runtime.cudaGraphicsResourceGetMappedPointer(self.resource))
        self.__cuda_array_interface__ = {
            "shape": (SIDE, SIDE),
            "typestr": "<f4",
            "data": (pointer, False),
            "version": 2,
        }
        yield self
        checked(runtime.cudaGraphicsUnmapResources(1, self.resource, stream))

    def draw(self) -> None:
        self.vertices.render(moderngl.POINTS)

    def close(self) -> None:
        checked(runtime.cudaDeviceSynchronize())
        checked(runtime.cudaGraphicsUnregisterResource(self.resource))
        self.vertices.release()
        self.buffer.release()


class Picture:
    """A texture of SIDE x SIDE floats."""

    def __init__(self) -> None:
        self.texture = gl.texture((SIDE, SIDE), 1, dtype="f4")
        flags = runtime.cudaGraphicsRegisterFlags.cudaGraphicsRegisterFlagsSurfaceLoadStore
        self.resource = checked(runtime.cudaGraphicsGLRegisterImage(self.texture.glo, GL_TEXTURE_2D, flags))

    @contextmanager
    def mapped(self) -> Iterator[Any]:
        checked(runtime.cudaGraphicsMapResources(1, self.resource, 0))
        yield checked(runtime.cudaGraphicsSubResourceGetMappedArray(self.resource, 0, 0))
        checked(runtime.cudaGraphicsUnmapResources(1, self.resource, 0))

    def upload(self, pointer: int) -> None:
        row, kind = 4 * SIDE, runtime.cudaMemcpyKind.cudaMemcpyDeviceToDevice
        with self.mapped() as array:
            checked(runtime.cudaMemcpy2DToArrayAsync(array, 0, 0, pointer, row, row, SIDE, kind, 0))

    def close(self) -> None:
        checked(runtime.cudaDeviceSynchronize())
        checked(runtime.cudaGraphicsUnregisterResource(self.resource))
        self.texture.release()


def surface_of(array: Any) -> int:
    description = runtime.cudaResourceDesc()
    description.res.array.array = array
    return int(checked(runtime.cudaCreateSurfaceObject(description)))


def run(cases: Mapping[str, Callable[[], None]]) -> None:
    """Runs the cases whose names start with one of the arguments."""
    for name, case in cases.items():
        if name.startswith(tuple(sys.argv[1:])):
            print(name, flush=True)
            gl.finish()
            case()
