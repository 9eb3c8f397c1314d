"""A correct PyTorch loop whose tensors lie in virtual memory that grows and shrinks."""

import os

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"

import moderngl
import torch
from cuda.bindings import runtime

SIDE = 1024
GL_TEXTURE_2D = 0x0DE1
DEVICE_TO_DEVICE = runtime.cudaMemcpyKind.cudaMemcpyDeviceToDevice

context = moderngl.create_context(standalone=True, backend="egl")
texture = context.texture((SIDE, SIDE), 4, dtype="f4")
_, resource = runtime.cudaGraphicsGLRegisterImage(texture.glo, GL_TEXTURE_2D, 0)
row = SIDE * 16
for frame in range(4):
    # The second image lies across two mappings.
    images = [torch.full((SIDE, SIDE, 4), float(frame), device="cuda") for _ in range(2 + frame)]
    runtime.cudaGraphicsMapResources(1, resource, 0)
    _, array = runtime.cudaGraphicsSubResourceGetMappedArray(resource, 0, 0)
    runtime.cudaMemcpy2DToArray(array, 0, 0, images[1].data_ptr(), row, row, SIDE, DEVICE_TO_DEVICE)
    runtime.cudaGraphicsUnmapResources(1, resource, 0)
    print(images[1].clone().mean().item(), texture.read()[:4].hex())
    del images
    torch.cuda.empty_cache()
runtime.cudaGraphicsUnregisterResource(resource)
