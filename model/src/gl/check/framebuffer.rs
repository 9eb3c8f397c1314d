//! What binding a framebuffer, and attaching to one, answers. Whether it is complete is not modelled.

use cugltrace_format::names::gl;
use cugltrace_format::names::gl::INVALID_OPERATION;
use cugltrace_format::{Call, Effect, Scalar};

use crate::arguments::Arguments;
use crate::gl::context::GlContext;
use crate::gl::framebuffer::attached;
use crate::gl::image::{Image, binding_target, dimensions};
use crate::gl::scene::GlScene;
use crate::prediction::{Check, Prediction, Reason, require, require_known};

pub(super) fn check(scene: &GlScene, context: &GlContext) -> Check {
    let (call, bindings) = (scene.call, &context.bindings);
    let is_fit = |it| matches!(it as u32, gl::FRAMEBUFFER | gl::READ_FRAMEBUFFER | gl::DRAW_FRAMEBUFFER);
    require_known(call.number("target").is_none_or(is_fit))?;
    let name = bindings.framebuffers.changed_by(call);
    let exists = bindings.containers.get(&(Scalar::Framebuffer, name)).copied();
    if call.function.effect == Effect::BindFramebuffer {
        return require_known(name == 0 || exists.is_some());
    }
    let is_point = matches!(
        call.uint("attachment"),
        gl::COLOR_ATTACHMENT0
            ..=gl::COLOR_ATTACHMENT7
                | gl::DEPTH_ATTACHMENT
                | gl::STENCIL_ATTACHMENT
                | gl::DEPTH_STENCIL_ATTACHMENT
    );
    let is_plain = call.lacks(&["samples", "face", "numViews", "zoffset"])
        && call.number("renderbuffertarget").is_none_or(|target| target as u32 == gl::RENDERBUFFER);
    require_known(is_point && is_plain && (name == 0 || exists == Some(true)))?;
    require(name != 0, INVALID_OPERATION, Reason::Invalid("the default framebuffer takes no attachments"))?;
    let (kind, name) = attached(call);
    if name == 0 {
        return require_known(call.number("textarget").is_none_or(|target| target as u32 == gl::TEXTURE_2D));
    }
    let id = scene.objects.named(context.group, kind, name).ok_or(Prediction::Unknown)?;
    require_known(scene.objects[id].image().is_some_and(|image| can_attach(call, image)))
}

fn can_attach(call: &Call, image: &Image) -> bool {
    let level = image.levels.get(&call.uint("level"));
    let fits = match (call.number("textarget"), call.number("layer")) {
        (Some(target), _) => {
            let is_flat = dimensions(image.target) == Some(2) && image.target != gl::TEXTURE_1D_ARRAY;
            let is_fit =
                binding_target(target as u32) == image.target && target as u32 != gl::TEXTURE_CUBE_MAP;
            is_flat && is_fit && call.function.name.contains("2D")
        }
        (_, Some(layer)) => {
            dimensions(image.target) == Some(3) && level.is_some_and(|it| layer < it.extent[2])
        }
        _ => image.target != gl::TEXTURE_BUFFER,
    };
    fits && (level.is_some() || call.word("level") == 0)
}
