//! Sharing with OpenGL.

use cugltrace_format::names::cuda::{MAP_RESOURCE_FLAGS_NONE, MAP_RESOURCE_FLAGS_WRITE_DISCARD};

use crate::types::{Address, Handle, Out};

/// NVIDIA's runtime takes a value that it does not know to mean no flags.
fn map_flags(flags: u32) -> u32 {
    if flags <= MAP_RESOURCE_FLAGS_WRITE_DISCARD { flags } else { MAP_RESOURCE_FLAGS_NONE }
}

functions! { Driver, driver;
    cudaGLGetDevices(count: Out<u32>, devices: Address, room: u32, list: u32) => cuGLGetDevices_v2;
}

functions! { Context, driver;
    cudaGraphicsGLRegisterBuffer(resource: Out<Handle>, buffer: u32, flags: u32) => cuGraphicsGLRegisterBuffer;
    cudaGraphicsGLRegisterImage(resource: Out<Handle>, image: u32, target: u32, flags: u32)
        => cuGraphicsGLRegisterImage;
    cudaGraphicsUnregisterResource(resource: Handle) => cuGraphicsUnregisterResource;
    cudaGraphicsResourceSetMapFlags(resource: Handle, flags: u32) {
        driver.cuGraphicsResourceSetMapFlags_v2(resource, map_flags(flags))
    }
    cudaGraphicsMapResources(count: i32, resources: Address, stream: Handle) => cuGraphicsMapResources;
    cudaGraphicsUnmapResources(count: i32, resources: Address, stream: Handle) => cuGraphicsUnmapResources;
    cudaGraphicsResourceGetMappedPointer(pointer: Out<Address>, size: Out<usize>, resource: Handle)
        => cuGraphicsResourceGetMappedPointer_v2;
    cudaGraphicsSubResourceGetMappedArray(array: Out<Handle>, resource: Handle, layer: u32, level: u32)
        => cuGraphicsSubResourceGetMappedArray;
    cudaGraphicsResourceGetMappedMipmappedArray(levels: Out<Handle>, resource: Handle)
        => cuGraphicsResourceGetMappedMipmappedArray;

    cudaGLRegisterBufferObject(buffer: u32) {
        driver.cuGLInit()?;
        driver.cuGLRegisterBufferObject(buffer)
    }
    cudaGLUnregisterBufferObject(buffer: u32) {
        driver.cuGLInit()?;
        driver.cuGLUnregisterBufferObject(buffer)
    }
    cudaGLSetBufferObjectMapFlags(buffer: u32, flags: u32) {
        driver.cuGLSetBufferObjectMapFlags(buffer, map_flags(flags))
    }
    cudaGLMapBufferObject(pointer: Out<Address>, buffer: u32) {
        driver.cuGLMapBufferObjectAsync_v2(pointer, Out::to(&mut 0), buffer, 0)
    }
    cudaGLMapBufferObjectAsync(pointer: Out<Address>, buffer: u32, stream: Handle) {
        driver.cuGLMapBufferObjectAsync_v2(pointer, Out::to(&mut 0), buffer, stream)
    }
    cudaGLUnmapBufferObject(buffer: u32) { driver.cuGLUnmapBufferObjectAsync(buffer, 0) }
    cudaGLUnmapBufferObjectAsync(buffer: u32, stream: Handle) => cuGLUnmapBufferObjectAsync;
}
