//! Which bindings a draw or dispatch really uses: the current program's, or fixed-function texturing's.

use std::collections::BTreeSet;
use std::ptr;

use cugltrace_driver::gl::{Current, Feature, answer};
use cugltrace_format::names::gl;
use cugltrace_format::{Effect, facts};

use super::state::ThreadState;
use crate::call::Call;

const DRAW_STAGES: [u32; 5] = [
    gl::VERTEX_SHADER,
    gl::FRAGMENT_SHADER,
    gl::GEOMETRY_SHADER,
    gl::TESS_EVALUATION_SHADER,
    gl::TESS_CONTROL_SHADER,
];
/// Fixed-function texturing uses the first of these that is enabled.
const BY_PRIORITY: [u32; 5] =
    [gl::TEXTURE_CUBE_MAP, gl::TEXTURE_3D, gl::TEXTURE_RECTANGLE, gl::TEXTURE_2D, gl::TEXTURE_1D];

/// Pairs of a target and an index.
type Bindings = BTreeSet<[u32; 2]>;

pub fn send(state: &ThreadState, call: &Call) {
    let is_dispatch = call.effect() == Effect::Dispatch;
    let in_use = state.ask(|gl| {
        let programs = current_programs(gl, if is_dispatch { &[gl::COMPUTE_SHADER] } else { &DRAW_STAGES });
        let mut bindings = Bindings::new();
        for &program in &programs {
            add_textures(gl, program, &mut bindings);
            add_buffers(gl, program, &mut bindings);
        }
        if programs.is_empty() && !is_dispatch && state.has_fixed_function() {
            add_enabled_textures(gl, &mut bindings);
        }
        Some(bindings)
    });
    if let Some(bindings) = in_use {
        let numbers: Vec<_> = bindings.into_iter().flatten().map(u64::from).collect();
        call.writer().fact(facts::PROGRAM_BINDINGS, numbers);
    }
}

fn current_programs(gl: Current, stages: &[u32]) -> Vec<u32> {
    // SAFETY: each query writes one number.
    unsafe {
        let bound = |feature, name| if gl.has(feature) { gl.integer(name) as u32 } else { 0 };
        if let program @ 1.. = bound(Feature::PROGRAMS, gl::CURRENT_PROGRAM) {
            return vec![program];
        }
        let pipeline @ 1.. = bound(Feature::PROGRAM_PIPELINES, gl::PROGRAM_PIPELINE_BINDING) else {
            return Vec::new();
        };
        let program_of = |&stage| answer(|to| gl.glGetProgramPipelineiv(pipeline, stage, to)) as u32;
        stages.iter().map(program_of).filter(|&program| program != 0).collect()
    }
}

fn add_textures(gl: Current, program: u32, bindings: &mut Bindings) {
    // SAFETY: each query writes one number, but for the name, whose room is given.
    unsafe {
        let room = answer(|to| gl.glGetProgramiv(program, gl::ACTIVE_UNIFORM_MAX_LENGTH, to)).max(1);
        let mut name = vec![0; room as usize];
        for index in 0..answer(|to| gl.glGetProgramiv(program, gl::ACTIVE_UNIFORMS, to)) as u32 {
            let (mut length, mut count, mut kind) = (0, 0, 0);
            gl.glGetActiveUniform(
                program,
                index,
                room,
                &mut length,
                &mut count,
                &mut kind,
                name.as_mut_ptr(),
            );
            let Some(target) = target_of(kind) else { continue };
            let name = String::from_utf8_lossy(&name[..length as usize]);
            for element in 0..count {
                let name = match name.strip_suffix("[0]").or((count > 1).then_some(&name)) {
                    Some(array) => format!("{array}[{element}]\0"),
                    None => format!("{name}\0"),
                };
                if let location @ 0.. = gl.glGetUniformLocation(program, name.as_ptr()) {
                    // Room for a bindless handle, which is no unit.
                    let mut unit = [0; 4];
                    gl.glGetUniformiv(program, location, unit.as_mut_ptr());
                    bindings.insert([target, unit[0] as u32]);
                }
            }
        }
    }
}

fn add_buffers(gl: Current, program: u32, bindings: &mut Bindings) {
    // SAFETY: each query writes one number.
    unsafe {
        if gl.has(Feature::UNIFORM_BLOCKS) {
            for block in 0..answer(|to| gl.glGetProgramiv(program, gl::ACTIVE_UNIFORM_BLOCKS, to)) as u32 {
                let index =
                    answer(|to| gl.glGetActiveUniformBlockiv(program, block, gl::UNIFORM_BLOCK_BINDING, to));
                bindings.insert([gl::UNIFORM_BUFFER, index as u32]);
            }
        }
        if !gl.has(Feature::PROGRAM_INTERFACES) {
            return;
        }
        let interfaces = [
            (gl::SHADER_STORAGE_BLOCK, gl::SHADER_STORAGE_BUFFER),
            (gl::ATOMIC_COUNTER_BUFFER, gl::ATOMIC_COUNTER_BUFFER),
        ];
        for (interface, target) in interfaces {
            for block in
                0..answer(|to| gl.glGetProgramInterfaceiv(program, interface, gl::ACTIVE_RESOURCES, to))
            {
                let index = answer(|to| {
                    gl.glGetProgramResourceiv(
                        program,
                        interface,
                        block as u32,
                        1,
                        &gl::BUFFER_BINDING,
                        1,
                        ptr::null_mut(),
                        to,
                    )
                });
                bindings.insert([target, index as u32]);
            }
        }
    }
}

fn add_enabled_textures(gl: Current, bindings: &mut Bindings) {
    // SAFETY: both pieces of state are one number, and nothing else takes a pointer.
    unsafe {
        let active = gl.integer(gl::ACTIVE_TEXTURE) as u32;
        for unit in 0..gl.integer(gl::MAX_TEXTURE_UNITS) as u32 {
            gl.glActiveTexture(gl::TEXTURE0 + unit);
            bindings.extend(
                BY_PRIORITY
                    .into_iter()
                    .find(|&target| gl.glIsEnabled(target) != 0)
                    .map(|target| [target, unit]),
            );
        }
        gl.glActiveTexture(active);
    }
}

/// The target that a uniform of this type reads.
fn target_of(kind: u32) -> Option<u32> {
    use gl::*;
    Some(match kind {
        SAMPLER_1D | SAMPLER_1D_SHADOW | INT_SAMPLER_1D | UNSIGNED_INT_SAMPLER_1D => TEXTURE_1D,
        SAMPLER_2D | SAMPLER_2D_SHADOW | INT_SAMPLER_2D | UNSIGNED_INT_SAMPLER_2D => TEXTURE_2D,
        SAMPLER_3D | INT_SAMPLER_3D | UNSIGNED_INT_SAMPLER_3D => TEXTURE_3D,
        SAMPLER_CUBE | SAMPLER_CUBE_SHADOW | INT_SAMPLER_CUBE | UNSIGNED_INT_SAMPLER_CUBE => TEXTURE_CUBE_MAP,
        SAMPLER_2D_RECT | SAMPLER_2D_RECT_SHADOW | INT_SAMPLER_2D_RECT | UNSIGNED_INT_SAMPLER_2D_RECT => {
            TEXTURE_RECTANGLE
        }
        SAMPLER_1D_ARRAY | SAMPLER_1D_ARRAY_SHADOW | INT_SAMPLER_1D_ARRAY | UNSIGNED_INT_SAMPLER_1D_ARRAY => {
            TEXTURE_1D_ARRAY
        }
        SAMPLER_2D_ARRAY | SAMPLER_2D_ARRAY_SHADOW | INT_SAMPLER_2D_ARRAY | UNSIGNED_INT_SAMPLER_2D_ARRAY => {
            TEXTURE_2D_ARRAY
        }
        SAMPLER_BUFFER | INT_SAMPLER_BUFFER | UNSIGNED_INT_SAMPLER_BUFFER => TEXTURE_BUFFER,
        SAMPLER_CUBE_MAP_ARRAY
        | SAMPLER_CUBE_MAP_ARRAY_SHADOW
        | INT_SAMPLER_CUBE_MAP_ARRAY
        | UNSIGNED_INT_SAMPLER_CUBE_MAP_ARRAY => TEXTURE_CUBE_MAP_ARRAY,
        SAMPLER_2D_MULTISAMPLE | INT_SAMPLER_2D_MULTISAMPLE | UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE => {
            TEXTURE_2D_MULTISAMPLE
        }
        SAMPLER_2D_MULTISAMPLE_ARRAY
        | INT_SAMPLER_2D_MULTISAMPLE_ARRAY
        | UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE_ARRAY => TEXTURE_2D_MULTISAMPLE_ARRAY,
        SAMPLER_EXTERNAL_OES => TEXTURE_EXTERNAL_OES,
        IMAGE_1D..=UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY => facts::IMAGE_UNIT,
        _ => return None,
    })
}
