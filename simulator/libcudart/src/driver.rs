//! The driver's functions and structures. Those that get a runtime function's own arguments are named in `api`.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_sys::drivers::CUDA_DRIVER;
use libloading::Library;

use crate::status::{ERROR_NOT_SUPPORTED, Status};
use crate::types::{Address, Dim3, Handle, Out, Text};

/// The driver, as one call of the program's uses it.
#[derive(Clone, Copy)]
pub struct Driver {
    /// Whether stream 0 is the thread's own default stream.
    is_per_thread: bool,
}

impl Driver {
    pub fn for_call(is_per_thread: bool) -> Self {
        Self { is_per_thread }
    }
}

/// A function of the driver, looked up when it is first called.
pub struct Symbol {
    name: &'static str,
    /// For the legacy default stream, and for the thread's own.
    addresses: [AtomicUsize; 2],
}

impl Symbol {
    pub const fn new(name: &'static str) -> Self {
        Self { name, addresses: [const { AtomicUsize::new(0) }; 2] }
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function.
    pub unsafe fn get<F>(&self, driver: Driver) -> Status<F> {
        let known = &self.addresses[usize::from(driver.is_per_thread)];
        if known.load(Relaxed) == 0 {
            known.store(self.look_up(driver).ok_or(ERROR_NOT_SUPPORTED)?, Relaxed);
        }
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&known.load(Relaxed)) })
    }

    fn look_up(&self, driver: Driver) -> Option<usize> {
        let suffixes: &[&str] = if driver.is_per_thread { &["_ptsz", "_ptds", ""] } else { &[""] };
        // SAFETY: the simulated driver is preloaded, so this runs none of its code, and it stays loaded.
        unsafe {
            let library = Library::new(CUDA_DRIVER).ok()?;
            let address = |suffix| Some(*library.get::<usize>([self.name, suffix].concat().as_bytes()).ok()?);
            suffixes.iter().copied().find_map(address)
        }
    }
}

macro_rules! driver_functions {
    ($($name:ident($($parameter:ident: $ty:ty),*);)*) => {
        impl Driver {$(
            #[inline(always)]
            pub fn $name(self, $($parameter: $ty),*) -> Status {
                call_driver!(self, $name($($parameter: $ty),*))
            }
        )*}
    };
}

driver_functions! {
    cuInit(flags: u32);
    cuGetProcAddress_v2(name: Text, found: Address, version: i32, flags: u64, outcome: Address);
    cuDeviceGet(device: Out<i32>, ordinal: i32);
    cuDeviceGetName(name: Out<[u8; 256]>, room: i32, device: i32);
    cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32);
    cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32);
    cuDeviceGetAttribute(value: Out<i32>, attribute: i32, device: i32);
    cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32);
    cuDevicePrimaryCtxReset_v2(device: i32);
    cuDevicePrimaryCtxGetState(device: i32, flags: Out<u32>, is_active: Out<i32>);
    cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32);
    cuCtxGetCurrent(context: Out<Handle>);
    cuCtxSetCurrent(context: Handle);

    cuGLInit();
    cuGLRegisterBufferObject(buffer: u32);
    cuGLUnregisterBufferObject(buffer: u32);
    cuGLSetBufferObjectMapFlags(buffer: u32, flags: u32);
    cuGLMapBufferObjectAsync_v2(pointer: Out<Address>, size: Out<usize>, buffer: u32, stream: Handle);
    cuGLUnmapBufferObjectAsync(buffer: u32, stream: Handle);
    cuGraphicsResourceSetMapFlags_v2(resource: Handle, flags: u32);

    cuGraphicsResourceGetMappedEglFrame(frame: Out<Frame>, resource: Handle, layer: u32, level: u32);
    cuImportExternalMemory(memory: Out<Handle>, source: &MemorySource<Reserved>);
    cuExternalMemoryGetMappedBuffer(pointer: Out<Address>, memory: Handle, range: &BufferRange<Reserved>);
    cuExternalMemoryGetMappedMipmappedArray(levels: Out<Handle>, memory: Handle, range: &LevelsRange);
    cuImportExternalSemaphore(semaphore: Out<Handle>, source: &SemaphoreSource<Reserved>);

    cuStreamCreate(stream: Out<Handle>, flags: u32);
    cuEventCreate(event: Out<Handle>, flags: u32);

    cuMemAlloc_v2(pointer: Out<Address>, size: usize);
    cuMemAllocPitch_v2(pointer: Out<Address>, pitch: Out<usize>, width: usize, height: usize, element_bytes: u32);
    cuMemAllocManaged(pointer: Out<Address>, size: usize, flags: u32);
    cuMemHostAlloc(pointer: Out<Address>, size: usize, flags: u32);
    cuPointerGetAttributes(count: u32, attributes: &[u32; 4], values: &[Out<usize>; 4], pointer: Address);

    cuArray3DCreate_v2(array: Out<Handle>, description: &ArrayDescriptor);
    cuMipmappedArrayCreate(levels: Out<Handle>, description: &ArrayDescriptor, count: u32);
    cuMipmappedArrayGetLevel(array: Out<Handle>, levels: Handle, level: u32);
    cuArray3DGetDescriptor_v2(description: Out<ArrayDescriptor>, array: Handle);
    cuArrayDestroy(array: Handle);
    cuMipmappedArrayDestroy(levels: Handle);
    cuSurfObjectCreate(object: Out<u64>, resource: &ResourceDescriptor);
    cuTexObjectCreate(object: Out<u64>, resource: &ResourceDescriptor, sampling: &Sampling, view: Option<&View>);
    cuSurfObjectGetResourceDesc(resource: Out<ResourceDescriptor>, object: u64);
    cuTexObjectGetResourceDesc(resource: Out<ResourceDescriptor>, object: u64);
    cuTexObjectGetTextureDesc(sampling: Out<Sampling>, object: u64);

    cuMemcpy(to: Address, from: Address, size: usize);
    cuMemcpyHtoD_v2(to: Address, from: Address, size: usize);
    cuMemcpyDtoH_v2(to: Address, from: Address, size: usize);
    cuMemcpyDtoD_v2(to: Address, from: Address, size: usize);
    cuMemcpyAsync(to: Address, from: Address, size: usize, stream: Handle);
    cuMemcpyHtoDAsync_v2(to: Address, from: Address, size: usize, stream: Handle);
    cuMemcpyDtoHAsync_v2(to: Address, from: Address, size: usize, stream: Handle);
    cuMemcpyDtoDAsync_v2(to: Address, from: Address, size: usize, stream: Handle);
    cuMemcpyPeer(to: Address, to_context: Handle, from: Address, from_context: Handle, size: usize);
    cuMemcpyPeerAsync(to: Address, to_context: Handle, from: Address, from_context: Handle, size: usize, stream: Handle);
    cuMemcpy2DUnaligned_v2(copy: &Copy2d);
    cuMemcpy2DAsync_v2(copy: &Copy2d, stream: Handle);
    cuMemcpy3D_v2(copy: &Copy3d);
    cuMemcpy3DAsync_v2(copy: &Copy3d, stream: Handle);
    cuMemsetD8_v2(to: Address, value: u8, size: usize);
    cuMemsetD8Async(to: Address, value: u8, size: usize, stream: Handle);
    cuMemsetD2D8_v2(to: Address, pitch: usize, value: u8, width: usize, height: usize);
    cuMemsetD2D8Async(to: Address, pitch: usize, value: u8, width: usize, height: usize, stream: Handle);

    cuLibraryLoadData(
        library: Out<Handle>, image: Address, jit_options: Address, jit_values: Address, jit_count: u32,
        options: Address, values: Address, count: u32
    );
    cuLibraryUnload(library: Handle);
    cuLibraryGetKernel(kernel: Out<Handle>, library: Handle, name: Text);
    cuLibraryGetGlobal(pointer: Out<Address>, size: Out<usize>, library: Handle, name: Text);
    cuKernelGetFunction(function: Out<Handle>, kernel: Handle);
    cuFuncGetName(name: Address, function: Handle);
    cuFuncGetParamInfo(function: Handle, index: usize, offset: Address, size: Address);
    cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuFuncSetCacheConfig(function: Handle, preference: u32);
    cuFuncSetSharedMemConfig(function: Handle, bank_size: u32);
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Address, function: Handle, threads: i32, shared_bytes: usize, flags: u32
    );
    cuLaunchKernel(
        kernel: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, parameters: Address, extra: Address
    );
    cuLaunchCooperativeKernel(
        kernel: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, parameters: Address
    );
    cuLaunchKernelEx(launch: &Launch, kernel: Handle, parameters: Address, extra: Address);

    cuGraphAddNode_v2(node: Address, graph: Handle, after: Address, edges: Address, count: usize, given: Out<Node>);
    cuGraphNodeSetParams(node: Handle, given: Out<Node>);
    cuGraphExecNodeSetParams(executable: Handle, node: Handle, given: Out<Node>);
    cuGraphConditionalHandleCreate(handle: Out<u64>, graph: Handle, context: Handle, default: u32, flags: u32);
    cuGraphAddKernelNode_v2(node: Address, graph: Handle, after: Address, count: usize, kernel: &KernelNode);
    cuGraphKernelNodeGetParams_v2(node: Handle, kernel: Out<KernelNode>);
    cuGraphKernelNodeSetParams_v2(node: Handle, kernel: &KernelNode);
    cuGraphExecKernelNodeSetParams_v2(executable: Handle, node: Handle, kernel: &KernelNode);
    cuGraphAddMemcpyNode(node: Address, graph: Handle, after: Address, count: usize, copy: &Copy3d, context: Handle);
    cuGraphMemcpyNodeSetParams(node: Handle, copy: &Copy3d);
    cuGraphExecMemcpyNodeSetParams(executable: Handle, node: Handle, copy: &Copy3d, context: Handle);
    cuGraphAddMemsetNode(node: Address, graph: Handle, after: Address, count: usize, fill: Address, context: Handle);
    cuGraphExecMemsetNodeSetParams(executable: Handle, node: Handle, fill: Address, context: Handle);
}

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ArrayDescriptor {
    /// In elements. A dimension that the array lacks is 0.
    pub extent: [usize; 3],
    pub element: Element,
    pub flags: u32,
}

/// A `CUarray_format`, and a number of channels.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Element {
    pub format: u32,
    pub channels: u32,
}

/// `CUDA_RESOURCE_DESC`
#[derive(Default)]
#[repr(C)]
pub struct ResourceDescriptor {
    pub kind: u32,
    /// An array, its levels, or an address.
    pub storage: Handle,
    pub element: Element,
    /// The size of linear memory, or the width, height and pitch of rows.
    pub sizes: [usize; 3],
    pub reserved: [u32; if usize::BITS == 64 { 23 } else { 27 }],
}

/// `CUDA_TEXTURE_DESC`
#[derive(Default)]
#[repr(C)]
pub struct Sampling {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub mipmapping: Mipmapping,
    pub border: [f32; 4],
    pub reserved: [u32; 12],
}

/// The fields for anisotropy and mipmaps, which are alike in `CUDA_TEXTURE_DESC` and `cudaTextureDesc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Mipmapping([u32; 2], [f32; 3]);

/// `CUDA_RESOURCE_VIEW_DESC`
#[repr(C)]
pub struct View(pub ViewFields, pub [u32; 16]);

/// The start of that, which is `cudaResourceViewDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ViewFields(u32, [usize; 3], [u32; 4]);

/// `CUDA_MEMCPY2D`
#[repr(C)]
pub struct Copy2d {
    from: RowsSide,
    to: RowsSide,
    extent: [usize; 2],
}

#[repr(C)]
struct RowsSide {
    origin: [usize; 2],
    memory_type: u32,
    host: Address,
    device: Address,
    array: Handle,
    pitch: usize,
}

impl Copy2d {
    /// The first slice of a copy.
    pub fn of(Copy3d { from, to, extent: [width, height, _] }: Copy3d) -> Self {
        let [from, to] = [from, to].map(
            |CopySide { origin: [x, y, _], memory_type, host, device, array, pitch, .. }| RowsSide {
                origin: [x, y],
                memory_type,
                host,
                device,
                array,
                pitch,
            },
        );
        Self { from, to, extent: [width, height] }
    }
}

/// `CUDA_MEMCPY3D`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Copy3d {
    pub from: CopySide,
    pub to: CopySide,
    /// Bytes, rows and slices.
    pub extent: [usize; 3],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CopySide {
    /// In bytes, rows and slices.
    pub origin: [usize; 3],
    pub level: usize,
    pub memory_type: u32,
    pub host: Address,
    pub device: Address,
    pub array: Handle,
    pub reserved: usize,
    pub pitch: usize,
    pub height: usize,
}

/// `CUlaunchConfig`
#[repr(C)]
pub struct Launch {
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: u32,
    pub stream: Handle,
    pub attributes: Address,
    pub attribute_count: u32,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct KernelNode {
    pub call: KernelCall,
    pub kernel: Handle,
    pub context: Handle,
}

/// The start of that, which is `cudaKernelNodeParams`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct KernelCall {
    pub function: Handle,
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: u32,
    pub parameters: Address,
    pub extra: Address,
}

/// `cudaGraphNodeParams` and `CUgraphNodeParams`: a kind, and a union of what each kind needs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Node {
    pub kind: u32,
    pub reserved: [u32; 3],
    pub details: Details,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub union Details {
    pub words: [u64; 30],
    pub kernel: KernelNode,
    pub copy: WithHeader<Copy3d>,
    pub fill: Fill,
}

/// A `cudaMemsetParams`, which the driver's follows with a context.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fill([usize; 2], [u32; 2], [usize; 2], pub Handle);

/// A copy after its flags and, in the driver's, its context.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WithHeader<T>(pub u64, pub Handle, pub T);

/// `CUeglFrame`
#[derive(Default)]
#[repr(C)]
pub struct Frame {
    pub planes: [Handle; 3],
    pub extent: [u32; 3],
    pub pitch: u32,
    pub count: u32,
    pub channels: u32,
    pub kind: u32,
    pub colors: u32,
    pub format: u32,
}

/// How the driver's structures for imports end. Those that take this as a parameter are the runtime's with `()`.
pub type Reserved = [u32; 16];

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`
#[repr(C)]
pub struct MemorySource<End> {
    pub kind: u32,
    /// A union, of which a file descriptor leaves most unset.
    pub handle: MaybeUninit<[usize; 2]>,
    pub size: u64,
    pub flags: u32,
    pub reserved: End,
}

/// `CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC`
#[repr(C)]
pub struct SemaphoreSource<End> {
    pub kind: u32,
    pub handle: MaybeUninit<[usize; 2]>,
    pub flags: u32,
    pub reserved: End,
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`
#[repr(C)]
pub struct BufferRange<End> {
    pub offset: u64,
    pub size: u64,
    pub flags: u32,
    pub reserved: End,
}

/// `CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC`
#[repr(C)]
pub struct LevelsRange {
    pub offset: u64,
    pub array: ArrayDescriptor,
    pub count: u32,
    pub reserved: Reserved,
}
