//! Texture and surface objects.

use cugltrace_format::names::cuda::*;

use crate::channels::{self, Channels};
use crate::driver::{Driver, Mipmapping, ResourceDescriptor, Sampling, View, ViewFields};
use crate::status::{ERROR_INVALID_FILTER, ERROR_INVALID_NORMALIZATION, Status, require};
use crate::types::{Handle, Out, ask, given};

const LINEAR_FILTER: u32 = 1;
// `CU_TRSF_*`
const READ_AS_INTEGER: u32 = 0x01;
const NORMALIZED_COORDINATES: u32 = 0x02;
const SRGB: u32 = 0x10;
const DISABLE_TRILINEAR_OPTIMIZATION: u32 = 0x20;
const SEAMLESS_CUBEMAP: u32 = 0x40;

/// `cudaResourceDesc`. Which fields the program has set depends on `kind`.
#[repr(C)]
pub struct Resource {
    kind: u32,
    /// An array, its levels, or an address.
    storage: Handle,
    channels: Channels,
    /// The size of linear memory, or the width, height and pitch of rows.
    sizes: [usize; 3],
}

impl Resource {
    fn of(ResourceDescriptor { kind, storage, element, sizes, .. }: ResourceDescriptor) -> Self {
        Self { kind, storage, channels: Channels::of(element).unwrap_or_default(), sizes }
    }

    /// Gives the channels of its elements too.
    fn for_driver(&self, driver: Driver) -> Status<(ResourceDescriptor, Channels)> {
        let of_array =
            |array| Channels::of(ask(|found| driver.cuArray3DGetDescriptor_v2(found, array))?.element);
        let mut resource =
            ResourceDescriptor { kind: self.kind, storage: self.storage, ..Default::default() };
        let channels = match self.kind {
            RESOURCE_TYPE_ARRAY => of_array(self.storage)?,
            RESOURCE_TYPE_MIPMAPPED_ARRAY => {
                of_array(ask(|array| driver.cuMipmappedArrayGetLevel(array, self.storage, 0))?)?
            }
            RESOURCE_TYPE_LINEAR => {
                (resource.element, resource.sizes[0]) = (self.channels.element()?, self.sizes[0]);
                self.channels
            }
            RESOURCE_TYPE_PITCH2D => {
                (resource.element, resource.sizes) = (self.channels.element()?, self.sizes);
                self.channels
            }
            _ => return Err(ERROR_INVALID_VALUE),
        };
        Ok((resource, channels))
    }
}

/// `cudaTextureDesc`
#[repr(C)]
pub struct Texture {
    address_modes: [u32; 3],
    filter: u32,
    /// Whether integers are read as fractions.
    normalizes_values: u32,
    is_srgb: i32,
    border: [f32; 4],
    normalizes_coordinates: i32,
    mipmapping: Mipmapping,
    disables_trilinear_optimization: i32,
    is_seamless: i32,
}

impl Texture {
    fn of(
        Sampling { address_modes, filter, flags, mipmapping, border, .. }: Sampling,
        channels: Channels,
    ) -> Self {
        let has = |flag| i32::from(flags & flag != 0);
        Self {
            address_modes,
            filter,
            border,
            mipmapping,
            normalizes_values: u32::from(channels.kind != channels::FLOAT && has(READ_AS_INTEGER) == 0),
            is_srgb: has(SRGB),
            normalizes_coordinates: has(NORMALIZED_COORDINATES),
            disables_trilinear_optimization: has(DISABLE_TRILINEAR_OPTIMIZATION),
            is_seamless: has(SEAMLESS_CUBEMAP),
        }
    }

    fn for_driver(&self, channels: Channels) -> Status<Sampling> {
        let (has_integers, normalizes) = (channels.kind != channels::FLOAT, self.normalizes_values != 0);
        let reads_integers = has_integers && !normalizes;
        let can_normalize = has_integers && channels.bits[0] <= 16;
        let is_filtered = self.filter == LINEAR_FILTER;
        require(!is_filtered || !has_integers || normalizes && can_normalize, ERROR_INVALID_FILTER)?;
        require(!normalizes || can_normalize, ERROR_INVALID_NORMALIZATION)?;
        let flags = [
            (READ_AS_INTEGER, reads_integers),
            (NORMALIZED_COORDINATES, self.normalizes_coordinates != 0),
            (SRGB, self.is_srgb != 0),
            (DISABLE_TRILINEAR_OPTIMIZATION, self.disables_trilinear_optimization != 0),
            (SEAMLESS_CUBEMAP, self.is_seamless != 0),
        ];
        let flags = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).sum();
        let Self { address_modes, filter, mipmapping, border, .. } = *self;
        Ok(Sampling { address_modes, filter, flags, mipmapping, border, reserved: [0; _] })
    }
}

functions! { Context, driver;
    cudaCreateSurfaceObject(object: Out<u64>, resource: Option<&Resource>) {
        driver.cuSurfObjectCreate(object, &given(resource)?.for_driver(driver)?.0)
    }
    cudaCreateTextureObject(
        object: Out<u64>, resource: Option<&Resource>, texture: Option<&Texture>, view: Option<&ViewFields>
    ) {
        let (resource, channels) = given(resource)?.for_driver(driver)?;
        let view = view.map(|&fields| View(fields, [0; _]));
        driver.cuTexObjectCreate(object, &resource, &texture.ok_or(ERROR_INVALID_HANDLE)?.for_driver(channels)?, view.as_ref())
    }
    cudaGetSurfaceObjectResourceDesc(found: Out<Resource>, object: u64) {
        found.set(Resource::of(ask(|resource| driver.cuSurfObjectGetResourceDesc(resource, object))?))
    }
    cudaGetTextureObjectResourceDesc(found: Out<Resource>, object: u64) {
        found.set(Resource::of(ask(|resource| driver.cuTexObjectGetResourceDesc(resource, object))?))
    }
    cudaGetTextureObjectTextureDesc(found: Out<Texture>, object: u64) {
        let resource = Resource::of(ask(|resource| driver.cuTexObjectGetResourceDesc(resource, object))?);
        let sampling = ask(|sampling| driver.cuTexObjectGetTextureDesc(sampling, object))?;
        found.set(Texture::of(sampling, resource.for_driver(driver)?.1))
    }
    cudaDestroySurfaceObject(object: u64) => cuSurfObjectDestroy;
    cudaDestroyTextureObject(object: u64) => cuTexObjectDestroy;
}
