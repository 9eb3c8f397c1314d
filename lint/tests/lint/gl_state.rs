//! GL and EGL state that the programs in `tests/programs` cannot show on every driver.

use crate::script::{CUDA, assert_finds, lint, tags};

const MAP: &str = "cuGraphicsMapResources(1, [0xe], 0)";

#[test]
fn a_draw_whose_draw_buffers_the_trace_lacks_is_a_note() {
    let script = format!(
        "glCreateFramebuffers(1, [5])
        glNamedFramebufferTexture(5, GL_COLOR_ATTACHMENT0, 1, 0)
        glBindFramebuffer(GL_FRAMEBUFFER, 5)
        {MAP}
        glDrawArrays(GL_POINTS, 0, 1)"
    );
    assert_finds(&script, &["note[gl-use-while-cuda-mapped]"]);
}

#[test]
fn lists_that_call_themselves_come_to_an_end() {
    let script = format!(
        "glNewList(1, GL_COMPILE)
        glCallLists(2, GL_UNSIGNED_BYTE, [1 1])
        glTextureSubImage2D(1, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, 1)
        glEndList()
        {MAP}
        glCallList(1)"
    );
    assert_finds(&script, &["error[gl-use-while-cuda-mapped]"]);
}

#[test]
fn only_the_last_terminate_ends_a_display_that_counts_references() {
    let findings = |counts: u32, terminates: usize| {
        let terminates = "eglTerminate(1) = 1\n".repeat(terminates);
        tags(&lint(&format!(
            "eglGetPlatformDisplay(0x313f, 7, [0x3352 {counts}]) = 1
            eglInitialize(1, 0, 0) = 1
            eglInitialize(1, 0, 0) = 1
            eglCreateContext(1, 0, 0) = 0xc1
            eglMakeCurrent(1, 0, 0, 0xc1) = 1
            {CUDA}
            glCreateBuffers(1, [1])
            glNamedBufferData(1, 4096, null, GL_DYNAMIC_DRAW)
            cuGraphicsGLRegisterBuffer(0xb, 1, 0)
            eglMakeCurrent(1, 0, 0, 0) = 1
            {terminates}
            eglMakeCurrent(1, 0, 0, 0xc1) = 1
            cuGraphicsUnregisterResource(0xb)"
        )))
    };
    assert_eq!(findings(1, 1), [""; 0]);
    assert_eq!(findings(1, 2), ["warning[deleted-while-registered]"]);
    assert_eq!(findings(0, 1), ["warning[deleted-while-registered]"]);
}

#[test]
fn a_new_size_is_an_error_only_once_cuda_maps_it() {
    let resize = "glNamedBufferData(1, 8192, null, GL_DYNAMIC_DRAW)";
    let (round, unregister) = (
        "cuGraphicsMapResources(1, [0xb], 0)\ncuGraphicsUnmapResources(1, [0xb], 0)",
        "cuGraphicsUnregisterResource(0xb)",
    );
    assert_finds(&[round, resize, unregister].join("\n"), &["warning[storage-replaced]"]);
    assert_finds(&[resize, round, round, unregister].join("\n"), &["error[storage-replaced]"]);
}

#[test]
fn a_leak_is_an_error_only_if_the_program_goes_on_sharing() {
    let (delete, reset) = ("glDeleteBuffers(1, [1])", "cuDevicePrimaryCtxReset(0)");
    let round = &format!("{MAP}\ncuGraphicsUnmapResources(1, [0xe], 0)");
    assert_finds(&[round, delete, reset].join("\n"), &["warning[resource-leak]"]);
    assert_finds(&[delete, round, reset].join("\n"), &["error[resource-leak]"]);
}
