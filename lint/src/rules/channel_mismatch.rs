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
succeeds, fills three quarters of the texture, and shifts every colour.

Into an RGBA texture, the same copy could be a narrower picture, so that is a note.",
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
    let is_packed = |other: &Access| {
        !matches!(other.region.place, Place::Array(_)) && other.region.pitch == bytes.extent[0]
    };
    let has_short_rows = bytes.extent[0] < array.bounds()[0] && scene.call.accesses().iter().any(is_packed);
    let (name, texel) = (words::resource(scene.gl, resource), array.texel_bytes());
    if Format::of(image.base.format).channels != 3 {
        // Rows of whole texels may as well be a narrower picture, such as 4:3 in 16:9.
        let message = format!("a copy fills three quarters of each row of {name}");
        let draft = Draft::new(message, scene.call, format!("copied {} of {} bytes a row", bytes.extent[0], array.bounds()[0]))
            .severity(if bytes.extent[0] % texel == 0 { Severity::Note } else { Severity::Warning })
            .note("the trace does not show whether the source is narrower, or has three channels")
            .help("if the pixels have three channels, pad them to four");
        return has_short_rows.then(|| draft.about_resource(scene.gl, resource));
    }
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
