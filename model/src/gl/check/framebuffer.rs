//! What binding a framebuffer, and attaching to one, answers. Whether it is complete is not modelled.

use cugltrace_format::Scalar;
use cugltrace_format::names::gl::{self, INVALID_OPERATION};
use cugltrace_format::op::{Attachment, FramebufferOp, FramebufferRef, TexturePart};

use crate::gl::image::{binding_target, dimensions};
use crate::gl::scene::GlScene;
use crate::prediction::{Check, UNKNOWN, require_known, require_valid};

pub(super) fn check(scene: &GlScene, op: FramebufferOp) -> Check {
    let bindings = &scene.context.bindings;
    let is_target = |target| matches!(target, gl::FRAMEBUFFER | gl::READ_FRAMEBUFFER | gl::DRAW_FRAMEBUFFER);
    let is_object = |name| bindings.containers.get(&(Scalar::Framebuffer, name)).copied();
    match op {
        FramebufferOp::BindFramebuffer { target, framebuffer } => {
            require_known(is_target(target) && (framebuffer == 0 || is_object(framebuffer).is_some()))
        }
        FramebufferOp::Attach { framebuffer: FramebufferRef::Bound(target), .. } if !is_target(target) => {
            UNKNOWN
        }
        FramebufferOp::Attach { framebuffer, point, image } => {
            let name = bindings.framebuffers.name(framebuffer);
            let is_point = (gl::COLOR_ATTACHMENT0..=gl::COLOR_ATTACHMENT7).contains(&point)
                || matches!(
                    point,
                    gl::DEPTH_ATTACHMENT | gl::STENCIL_ATTACHMENT | gl::DEPTH_STENCIL_ATTACHMENT
                );
            let is_plain = match image {
                Attachment::Renderbuffer { target, .. } => target == gl::RENDERBUFFER,
                Attachment::Texture { part, .. } => part != TexturePart::Other,
            };
            require_known(is_point && is_plain && (name == 0 || is_object(name) == Some(true)))?;
            require_valid(name != 0, INVALID_OPERATION, "the default framebuffer takes no attachments")?;
            require_known(can_attach(scene, image))
        }
    }
}

fn can_attach(scene: &GlScene, attachment: Attachment) -> bool {
    let (kind, name) = attachment.object();
    let image = scene.named(kind, name).and_then(|id| scene.objects[id].image());
    let Attachment::Texture { level: number, part, .. } = attachment else {
        return name == 0 || image.is_some();
    };
    let Some(image) = image else {
        let has_other_target = matches!(part, TexturePart::Image1D(target) | TexturePart::Image2D(target) if target != gl::TEXTURE_2D);
        return name == 0 && !has_other_target;
    };
    let level = image.levels.get(&number);
    let fits = match part {
        TexturePart::Whole => image.target != gl::TEXTURE_BUFFER,
        TexturePart::Image2D(gl::TEXTURE_1D_ARRAY | gl::TEXTURE_CUBE_MAP)
        | TexturePart::Image1D(_)
        | TexturePart::Other => false,
        TexturePart::Image2D(target) => {
            dimensions(target) == Some(2) && binding_target(target) == image.target
        }
        TexturePart::Layer(layer) => {
            dimensions(image.target) == Some(3) && level.is_some_and(|level| layer < level.extent[2])
        }
    };
    fits && (level.is_some() || number == 0)
}
