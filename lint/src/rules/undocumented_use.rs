use cugltrace_format::Effect;
use cugltrace_format::names::gl;
use cugltrace_format::op::RegisterOp;
use cugltrace_model::Scene;
use cugltrace_model::gl::Format;
use cugltrace_model::sharing::{Support, format_support, target_support};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "undocumented-use",
    severity: Severity::Warning,
    what: "An image registers although NVIDIA does not list its format or target.",
    why: "\
Most RGB and sRGB formats register on the measured driver, as arrays of four channels, and so does a
texture under the wrong target. Another driver may refuse them.",
    bad: Example::C(
        "
glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB8, 64, 64, 0, GL_RGB, GL_UNSIGNED_BYTE, NULL);
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 64, 64, 0, GL_RGB, GL_UNSIGNED_BYTE, NULL);
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "\
`cuGraphicsGLRegisterImage` in the CUDA Driver API lists the formats, and says that the target must
match the object.",
    checks: &[Check::Call(&[Effect::Register], check)],
};

fn check(scene: &Scene) -> Option<Draft> {
    let object = &scene.gl.objects[scene.object_to_register()?];
    let RegisterOp::Register { target, .. } = RegisterOp::of(scene.call)? else { return None };
    let image = object.image()?;
    let spell = |value| gl::ENUMS.spell(value);
    let (what, help) = if target != image.target {
        (
            format!("as {}, but is a {}", spell(target), spell(image.target)),
            format!("pass {}", spell(image.target)),
        )
    } else if target_support(target) != Support::Documented {
        (
            format!("with the target {}, which NVIDIA does not list", spell(target)),
            "use GL_TEXTURE_2D".to_owned(),
        )
    } else {
        let internal = image.base()?.format;
        if format_support(internal) == Support::Documented {
            return None;
        }
        let listed = spell(Format::of(internal).with_four_channels().unwrap_or(gl::RGBA8));
        (format!("with the format {}, which NVIDIA does not list", spell(internal)), format!("use {listed}"))
    };
    let draft = Draft::new(format!("{object} is registered {what}"), scene.call, "accepted by this driver")
        .step(object.specified.as_ref(), "got its storage here");
    Some(draft.about(object).apart_by(what).help(help))
}
