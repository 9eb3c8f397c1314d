use cugltrace_format::names::gl;
use cugltrace_model::Scene;
use cugltrace_model::gl::Sample;

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "stale-mipmaps",
    severity: Severity::Note,
    what: "A draw may sample levels that were not made again after CUDA wrote level 0.",
    why: "\
Writing level 0 leaves the smaller levels as they were. The picture is then right at full size, and
fades to black or to an old frame as it is drawn smaller. A trace does not show how large it is drawn.

A program that asks CUDA for a smaller level, or for the mipmapped array, is taken to write the levels
itself. Only [some draws](model.md#what-a-draw-samples) are looked at.",
    bad: Example::C(
        "
glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
glGenerateMipmap(GL_TEXTURE_2D);
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
paint(resource);
draw();
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
glGenerateMipmap(GL_TEXTURE_2D);
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
paint(resource);
glGenerateMipmap(GL_TEXTURE_2D);
draw();
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "OpenGL 4.6, sections 8.14.3 and 8.14.4.",
    checks: &[Check::Sample(check)],
};

fn check(scene: &Scene, sample: &Sample) -> Option<Draft> {
    let written = scene.sharing.writes.of(sample.texture).filter(|written| written.has_stale_levels)?;
    let texture = scene.gl.objects.get(sample.texture)?;
    let image = texture.image()?;
    let filters = sample.sampler.unwrap_or(image.filters);
    let last = image.sampled_levels(filters)?.ok()?.last().filter(|&last| last > 0)?;
    let message = format!("level 0 of {texture} has new data from CUDA, but its levels up to {last} do not");
    let draft = Draft::new(message, scene.call, format!("sampled with {}", gl::ENUMS.spell(filters.min)))
        .step(written.from_cuda.as_ref(), "wrote level 0")
        .note("the trace does not show whether the texture is drawn small enough to use them");
    let help = "call glGenerateMipmap after each unmap or upload, or set GL_TEXTURE_MIN_FILTER to GL_LINEAR";
    Some(draft.about(texture).apart_by(texture.name).help(help))
}
