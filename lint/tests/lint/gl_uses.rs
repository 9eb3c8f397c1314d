//! Every way that GL can reach an object that CUDA has mapped.

use crate::script::assert_finds;

const FRAMEBUFFER: &str =
    "glCreateFramebuffers(1, [5])\nglNamedFramebufferTexture(5, GL_COLOR_ATTACHMENT0, 1, 0)";
const ARRAY: &str = "glCreateVertexArrays(1, [3])\nglBindVertexArray(3)";
const DRAW: &str = "glDrawArrays(GL_POINTS, 0, 1)";
const MAP: &str = "cuGraphicsMapResources(2, [0xb 0xe], 0)";
const UNMAP: &str = "cuGraphicsUnmapResources(2, [0xb 0xe], 0)";

/// A dispatch whose program uses one binding.
fn dispatch(target: u32, index: u32) -> String {
    format!(r#"glDispatchCompute(1, 1, 1) {{"facts": {{"program_bindings": [{target}, {index}]}}}}"#)
}

#[test]
fn each_use_is_an_error_while_mapped_and_fine_after() {
    let other_texture = "glCreateTextures(GL_TEXTURE_2D, 1, [2])\nglTextureStorage2D(2, 1, GL_RGBA8, 4, 4)";
    for (set_up, call) in [
        ("", "glNamedBufferSubData(1, 0, 4, _)"),
        ("glBindBuffer(GL_COPY_WRITE_BUFFER, 1)", "glBufferSubDataARB(GL_COPY_WRITE_BUFFER, 0, 4, _)"),
        ("", "glClearNamedBufferData(1, GL_R8, GL_RED, GL_UNSIGNED_BYTE, null)"),
        (
            "glCreateBuffers(1, [2])\nglNamedBufferData(2, 4, null, GL_STATIC_DRAW)",
            "glCopyNamedBufferSubData(1, 2, 0, 0, 4)",
        ),
        ("glBindBuffer(GL_PIXEL_PACK_BUFFER, 1)", "glReadPixels(0, 0, 4, 4, GL_RGBA, GL_UNSIGNED_BYTE, 0)"),
        (
            &format!("{other_texture}\nglBindBuffer(GL_PIXEL_UNPACK_BUFFER, 1)"),
            "glTextureSubImage2D(2, 0, 0, 0, 4, 4, GL_RGBA, GL_UNSIGNED_BYTE, 0)",
        ),
        (
            &format!(
                "{ARRAY}\nglVertexArrayVertexBuffer(3, 2, 1, 0, 16)\nglVertexArrayAttribBinding(3, 0, 2)\nglEnableVertexArrayAttrib(3, 0)"
            ),
            DRAW,
        ),
        (
            &format!("{ARRAY}\nglVertexArrayElementBuffer(3, 1)"),
            "glDrawElements(GL_POINTS, 1, GL_UNSIGNED_INT, 0)",
        ),
        ("glBindBuffer(GL_DRAW_INDIRECT_BUFFER, 1)", "glDrawArraysIndirect(GL_POINTS, 0)"),
        ("glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, 1)", "glDispatchComputeIndirect(0)"),
        ("glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, 1)\nglBeginTransformFeedback(GL_POINTS)", DRAW),
        ("glBindBufferBase(GL_UNIFORM_BUFFER, 4, 1)", &dispatch(0x8A11, 4)),
        (
            "glCreateTextures(GL_TEXTURE_BUFFER, 1, [2])\nglTextureBuffer(2, GL_R8, 1)\nglBindTextureUnit(6, 2)",
            &dispatch(0x8C2A, 6),
        ),
        ("glBindImageTexture(3, 1, 0, 0, 0, GL_READ_WRITE, GL_RGBA8)", &dispatch(0x8F3A, 3)),
        (
            "glGenTextures(1, [2])\nglTextureView(2, GL_TEXTURE_2D, 1, GL_RGBA8, 0, 1, 0, 1)\nglBindTextureUnit(0, 2)",
            &dispatch(0x0DE1, 0),
        ),
        ("", "glGenerateTextureMipmap(1)"),
        ("", "glGetTextureImage(1, 0, GL_RGBA, GL_UNSIGNED_BYTE, 16384, 1)"),
        (
            other_texture,
            "glCopyImageSubData(1, GL_TEXTURE_2D, 0, 0, 0, 0, 2, GL_TEXTURE_2D, 0, 0, 0, 0, 4, 4, 1)",
        ),
        (
            &format!("{FRAMEBUFFER}\nglBindFramebuffer(GL_FRAMEBUFFER, 5)"),
            &format!(r#"{DRAW} {{"facts": {{"draw_buffers": [36064]}}}}"#),
        ),
        (
            FRAMEBUFFER,
            "glBlitNamedFramebuffer(5, 0, 0, 0, 4, 4, 0, 0, 4, 4, GL_COLOR_BUFFER_BIT, GL_NEAREST)",
        ),
    ] {
        assert_finds(&[set_up, MAP, call, UNMAP].join("\n"), &["error[gl-use-while-cuda-mapped]"]);
        assert_finds(&[set_up, MAP, UNMAP, call].join("\n"), &[]);
    }
}

#[test]
fn what_a_call_cannot_reach_is_not_a_use() {
    for (set_up, call) in [
        ("", "glBindBuffer(GL_ARRAY_BUFFER, 1)"),
        ("glBindBuffer(GL_ARRAY_BUFFER, 1)", DRAW),
        (&format!("{ARRAY}\nglVertexArrayVertexBuffer(3, 0, 1, 0, 16)"), DRAW),
        (&format!("{ARRAY}\nglVertexArrayElementBuffer(3, 1)"), DRAW),
        ("glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, 1)", DRAW),
        (FRAMEBUFFER, DRAW),
        (&format!("{FRAMEBUFFER}\nglBindFramebuffer(GL_FRAMEBUFFER, 5)"), "glClear(GL_DEPTH_BUFFER_BIT)"),
    ] {
        assert_finds(&[set_up, MAP, call, UNMAP].join("\n"), &[]);
    }
}

#[test]
fn a_binding_that_the_program_does_not_use_is_a_note() {
    let script = ["glBindBufferBase(GL_UNIFORM_BUFFER, 4, 1)", MAP, &dispatch(0x8A11, 5), UNMAP];
    assert_finds(&script.join("\n"), &["note[gl-use-while-cuda-mapped]"]);
}

#[test]
fn another_context_reaches_the_object_only_if_it_shares() {
    let script = |share, storage| {
        format!(
            "{MAP}
            eglCreateContext(1, 0, {share}) = 0xc2 @1
            eglMakeCurrent(1, 0, 0, 0xc2) = 1 @1
            glBindBuffer(GL_ARRAY_BUFFER, 1) @1
            {storage}
            glBufferSubData(GL_ARRAY_BUFFER, 0, 4, _) @1"
        )
    };
    assert_finds(&script("0xc1", ""), &["error[gl-use-while-cuda-mapped]"]);
    assert_finds(&script("0", "glBufferData(GL_ARRAY_BUFFER, 4, null, GL_STATIC_DRAW) @1"), &[]);
}
