//! Texture and surface objects.

use cugltrace_format::names::cuda::*;

use crate::channels::{self, Channels};
use crate::driver::{Driver, Mipmapping, ResourceDescriptor, Sampling, View, ViewFields};
use crate::status::{ERROR_INVALID_FILTER, ERROR_INVALID_NORMALIZATION, Status, require};
use crate::types::{Handle, Out, ask, given};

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
    fn for_driver(&self, channels: Channels) -> Status<Sampling> {
        const LINEAR_FILTER: u32 = 1;
        // `CU_TRSF_*`
        const READ_AS_INTEGER: u32 = 0x01;
        const NORMALIZED_COORDINATES: u32 = 0x02;
        const SRGB: u32 = 0x10;
        const DISABLE_TRILINEAR_OPTIMIZATION: u32 = 0x20;
        const SEAMLESS_CUBEMAP: u32 = 0x40;

        let (has_integers, normalizes) = (channels.kind != channels::FLOAT, self.normalizes_values != 0);
        let reads_integers = has_integers && !normalizes;
        require(!normalizes || has_integers && channels.bits[0] <= 16, ERROR_INVALID_NORMALIZATION)?;
        require(!reads_integers || self.filter != LINEAR_FILTER, ERROR_INVALID_FILTER)?;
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
        driver.cuTexObjectCreate(object, &resource, &given(texture)?.for_driver(channels)?, view.as_ref())
    }
    cudaDestroySurfaceObject(object: u64) => cuSurfObjectDestroy;
    cudaDestroyTextureObject(object: u64) => cuTexObjectDestroy;
}
