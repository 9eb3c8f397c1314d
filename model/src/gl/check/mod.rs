//! What GL answers to each call.

mod binding;
mod buffer;
mod framebuffer;
mod image;
mod pixel_format;
mod sampling;
mod transfer;
mod vertex_array;

use cugltrace_format::Effect;
use cugltrace_format::names::gl;

use super::image::is_target;
use super::scene::GlScene;
use crate::arguments::Arguments;
use crate::prediction::{Check, Prediction, Reason, require, require_known};

pub(crate) fn check(scene: &GlScene) -> Check {
    use Effect::*;
    let context = scene.context;
    require_known(!context.is_within_begin)?;
    match scene.call.function.effect {
        Generate | Create | Delete => check_names(scene),
        BindBuffer | BindIndexedBuffers | BindTextures | BindImages | BindRenderbuffer | ActiveTexture
        | PixelStore => binding::check(scene, context),
        BindFramebuffer | Attach => framebuffer::check(scene, context),
        BindVertexArray | AttributePointer | FixedPointer | ClientActiveTexture | EnableArray
        | DisableArray | BindVertexBuffers | AttributeBinding | ElementBuffer => {
            vertex_array::check(scene, context)
        }
        BufferData | BufferStorage | WriteBuffer | ReadBuffer | ClearBuffer | InvalidateBuffer
        | CopyBuffer | MapBuffer | FlushBuffer | UnmapBuffer | QueryBuffer => buffer::check(scene, context),
        TextureImage | TextureStorage | RenderbufferStorage | WriteTexture | ReadTexture | GenerateMipmap
        | TextureParameter => image::check(scene, context),
        // Whether a framebuffer is complete, or a program can run, is not modelled.
        ReadPixels | DrawPixels => transfer::check(scene).and(Err(Prediction::Unknown)),
        Draw | Dispatch => buffer::check_draw(scene).and(Err(Prediction::Unknown)),
        effect => {
            require_known(effect == DebugCallback || effect == GlOrdering && scene.call.args.is_empty())
        }
    }
}

fn check_names(scene: &GlScene) -> Check {
    let call = scene.call;
    require(call.int("n") >= 0, gl::INVALID_VALUE, Reason::Invalid("the count is negative"))?;
    require_known(call.number("target").is_none_or(|target| is_target(target as u32)))
}
