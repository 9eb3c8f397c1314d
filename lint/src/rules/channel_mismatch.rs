use cugltrace_format::geometry::Place;
use cugltrace_format::op::Access;
use cugltrace_model::Scene;
use cugltrace_model::cuda::Touch;
use cugltrace_model::gl::Format;
use cugltrace_model::sharing::Shape;

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "channel-mismatch",
    severity: Severity::Warning,
    what: "Rows of three channels are copied to or from an array of four.",
    why: "\
CUDA has no arrays of three channels: an RGB texture maps to four. A copy of packed RGB rows
succeeds, fills three quarters of the texture, and shifts every colour.",
    bad: Example::C(
        "
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsSubResourceGetMappedArray(&array, resource, 0, 0);
CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = bytes, .srcPitch = 64 * 3,
                      .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = array,
                      .WidthInBytes = 64 * 3, .Height = 64};
cuMemcpy2D(&copy);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsSubResourceGetMappedArray(&array, resource, 0, 0);
CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = bytes, .srcPitch = 64 * 4,
                      .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = array,
                      .WidthInBytes = 64 * 4, .Height = 64};
cuMemcpy2D(&copy);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "\
`cuArrayCreate` in the CUDA Driver API allows 1, 2 or 4 channels. What an RGB texture maps to was
measured.",
    checks: &[Check::Touch(check)],
};

fn check(scene: &Scene, touch: &Touch) -> Option<Draft> {
    let (resource, bytes) = (&scene.sharing.resources[touch.resource], touch.access.region);
    let (Place::Array(handle), Shape::Image(image)) = (bytes.place, resource.shape) else { return None };
    let array = scene.cuda.memory.array(handle)?.shape.filter(|array| array.channels == 4)?;
    let copied = bytes.extent.into_iter().fold(1, u64::saturating_mul);
    if bytes.origin != [0; 3] || copied != array.bytes() / 4 * 3 {
        return None;
    }
    // Three quarters of a texture that really has four channels could be a region. Packed rows of full height make that unlikely.
    let is_packed = |other: &Access| {
        !matches!(other.region.place, Place::Array(_)) && other.region.pitch == bytes.extent[0]
    };
    let has_short_rows = bytes.extent[0] < array.bounds()[0] && scene.call.accesses().iter().any(is_packed);
    if Format::of(image.base.format).channels != 3 && !has_short_rows {
        return None;
    }
    let (name, texel) = (words::resource(scene.gl, resource), array.texel_bytes());
    let message = format!("{name} has four channels in CUDA, but the copy has three");
    let draft =
        Draft::new(message, scene.call, format!("copied {} bytes a texel, not {texel}", texel / 4 * 3))
            .step(&resource.registered, "registered here");
    Some(
        draft
            .about_resource(scene.gl, resource)
            .help("pad the pixels to four channels, and make the texture RGBA"),
    )
}
