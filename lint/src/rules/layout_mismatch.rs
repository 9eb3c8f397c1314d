use cugltrace_format::geometry::{ByteRegion, Place, channel_bytes};
use cugltrace_format::op::{Mode, WorkOp};
use cugltrace_model::cuda::Touch;
use cugltrace_model::gl::{Object, Pixels};
use cugltrace_model::sharing::Writer;
use cugltrace_model::{Moment, Scene};

use crate::draft::Draft;
use crate::rule::{Check, End};
use crate::{Example, Layout, Rule, Severity, layouts, words};

pub(crate) static RULE: Rule = Rule {
    id: "layout-mismatch",
    severity: Severity::Warning,
    what: "One side writes rows with a pitch, alignment or texel size that the other does not read them with.",
    why: "\
Every call succeeds, and the picture is sheared, striped or squeezed into a corner. Rows from
`cuMemAllocPitch` are padded, so a flat copy takes the padding for pixels. GL starts each row of a pixel
buffer on a multiple of 4 bytes unless it is told otherwise, and keeps a row length until it is reset.
CUDA copies bytes and converts nothing, so bytes that go into a texture of floats fill a quarter of it.

Where the copy could as well be an update of part of the picture, or a kernel's layout is not known, this
is a note. A copy into part of a texture is not reported at all if any other copy or kernel writes it too.",
    bad: Example::C(
        "
glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
cuMemcpyHtoD(pointer, bytes, 30 * 3 * 30); // rows of 90 bytes
cuGraphicsUnmapResources(1, &resource, 0);
glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 30, 30, GL_RGB, GL_UNSIGNED_BYTE, 0); // rows of 92
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
cuMemcpyHtoD(pointer, bytes, 30 * 3 * 30);
cuGraphicsUnmapResources(1, &resource, 0);
glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 30, 30, GL_RGB, GL_UNSIGNED_BYTE, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "`cuMemAllocPitch` and `cuMemcpy2D` in the CUDA Driver API; OpenGL 4.6, sections 8.4.4.1 and 18.2.",
    checks: &[
        Check::Touch(check_allocation),
        Check::Touch(check_download),
        Check::Upload(check_upload),
        Check::End(check_texels),
    ],
};

const MAY_BE_PART: &str = "the trace does not show whether only a part of the picture is meant";

/// A copy between a resource and a padded allocation must keep to that allocation's pitch.
fn check_allocation(scene: &Scene, touch: &Touch) -> Option<Draft> {
    let WorkOp::CopyMemory { transfer: Some(transfer), .. } = WorkOp::of(scene.call)? else { return None };
    let is_source = touch.access.mode == Mode::Write;
    let side = transfer.regions[usize::from(!is_source)];
    let rows = scene.cuda.memory.pitched(&side)?;
    let (used, actual) = (rows.pitch_of(&side)?, if is_source { rows.filled_pitch() } else { rows.pitch });
    // A multiple takes every other row, as for one field of a video frame.
    if used.is_multiple_of(actual) && (used == actual || rows.filled_otherwise.is_none()) {
        return None;
    }
    let resource = &scene.sharing.resources[touch.resource];
    let name = words::resource(scene.gl, resource);
    let texel_bytes = resource.shape.image().map_or(1, |image| image.array(0, 0).texel_bytes().max(1));
    let layout = |pitch| Layout { pitch, texel_bytes, width: rows.width / texel_bytes, height: rows.height };
    let message = match is_source {
        true => format!("rows with a pitch of {actual} bytes are copied to {name} as if it were {used}"),
        false => format!("{name} is copied with a pitch of {used} bytes to rows whose pitch is {actual}"),
    };
    let draft = Draft::new(message, scene.call, format!("took rows {used} bytes apart"))
        .step(&rows.made, format!("padded rows of {} bytes to a pitch of {}", rows.width, rows.pitch))
        .step(rows.filled_otherwise.as_ref().filter(|_| is_source).map(|(call, _)| call), format!("filled them with a pitch of {actual}"))
        .about_resource(scene.gl, resource)
        .help("copy to and from such memory with cuMemcpy2D, and give it the pitch that cuMemAllocPitch returned");
    Some(if is_source {
        draft.laid_out(layout(actual), layout(used))
    } else {
        draft.laid_out(layout(used), layout(actual))
    })
}

/// CUDA must read a pixel buffer as GL packed it.
fn check_download(scene: &Scene, touch: &Touch) -> Option<Draft> {
    let id = scene.sharing.resources[touch.resource].object.filter(|_| touch.access.mode == Mode::Read)?;
    let written = scene.sharing.writes.of(id)?;
    let Writer::Download(pixels) = written.writer else { return None };
    let copy = scene.cuda.memory.within_its_memory(touch.access.region);
    let in_cuda = rows_in_cuda(&copy, &pixels)?;
    Some(disagreement(scene, &scene.gl.objects[id], &written.call, &pixels, in_cuda))
}

/// GL must unpack a pixel buffer as CUDA wrote it.
fn check_upload(scene: &Scene, pixels: &Pixels) -> Option<Draft> {
    let (buffer, written) = (scene.gl.objects.get(pixels.buffer?)?, scene.sharing.writes.of(pixels.buffer?)?);
    let (in_gl, size) = (Layout::from(pixels), buffer.buffer()?.size);
    let draft = |in_cuda| disagreement(scene, buffer, &written.call, pixels, in_cuda);
    match written.writer {
        Writer::Copy(copy) if let Some(in_cuda) = rows_in_cuda(&copy, pixels) => Some(draft(in_cuda)),
        Writer::Copy(copy)
            if copy.is_contiguous() && copy.range().start == 0 && fills_level(scene, pixels) =>
        {
            let in_cuda = in_gl.repacked(copy.bytes()).filter(|other| is_other_type(other, pixels))?;
            let is_whole_buffer = size == copy.bytes().max(in_gl.pitch.saturating_mul(in_gl.height));
            is_whole_buffer.then(|| draft(in_cuda).severity(Severity::Note).note(MAY_BE_PART))
        }
        // A buffer with room for just the padded rows was made by someone who knew of them.
        Writer::Kernel
            if pixels.is_padded_by_default()
                && !size.is_multiple_of(in_gl.pitch)
                && size != pixels.region.span() =>
        {
            let draft = draft(Layout { pitch: pixels.region.extent[0], ..in_gl });
            let message = format!(
                "GL reads {buffer} with a pitch of {} bytes, for rows of {}",
                in_gl.pitch, pixels.region.extent[0]
            );
            let draft = Draft { message, ..draft }.severity(Severity::Note);
            Some(draft.note("the trace does not show whether the kernel pads its rows too"))
        }
        _ => None,
    }
}

/// The layout of a copy that has as many rows as GL's pixels, and another pitch.
fn rows_in_cuda(copy: &ByteRegion, pixels: &Pixels) -> Option<Layout> {
    let (in_gl, row) = (Layout::from(pixels), pixels.region.extent[0]);
    if in_gl.height < 2 || copy.range().start != pixels.region.range().start {
        return None;
    }
    let in_cuda = if copy.extent[1] == in_gl.height {
        let texels = in_gl.repacked(copy.bytes()).filter(|other| is_other_type(other, pixels));
        Layout { pitch: copy.pitch, ..texels.unwrap_or(in_gl) }
    } else if copy.is_contiguous() && copy.bytes() == row.saturating_mul(in_gl.height) {
        Layout { pitch: row, ..in_gl }
    } else {
        return None;
    };
    (in_cuda.pitch != in_gl.pitch).then_some(in_cuda)
}

/// Whether texels of this size are those of another type, or have an alpha more or less.
fn is_other_type(other: &Layout, pixels: &Pixels) -> bool {
    let (own, other) = (pixels.texel_bytes, other.texel_bytes);
    let (small, large) = (own.min(other), own.max(other));
    large == small * 2 || large == small * 4 || large * 3 == small * 4
}

/// Whether an upload gives a whole level of its texture.
fn fills_level(scene: &Scene, pixels: &Pixels) -> bool {
    let region = scene.call.image_region();
    let level =
        scene.gl_object().and_then(|id| scene.gl.objects[id].image()?.levels.get(&(region.level as u32)));
    pixels.region.range().start == 0
        && pixels.store.row_length == 0
        && level.is_none_or(|level| level.extent == region.extent)
}

fn disagreement(scene: &Scene, buffer: &Object, written: &Moment, pixels: &Pixels, in_cuda: Layout) -> Draft {
    let in_gl = Layout::from(pixels);
    let [(writer, wrote), (reader, read)] = match pixels.packs {
        true => [("GL", in_gl), ("CUDA", in_cuda)],
        false => [("CUDA", in_cuda), ("GL", in_gl)],
    };
    let (message, help) = if in_cuda.texel_bytes == in_gl.texel_bytes {
        let cause =
            layouts::cause_of_pitch(pixels).map(|cause| format!(", since {cause}")).unwrap_or_default();
        (
            format!(
                "GL takes the rows of {buffer} with a pitch of {} bytes{cause}, but CUDA with one of {}",
                in_gl.pitch, in_cuda.pitch
            ),
            layouts::advice_for_pitch(pixels, in_cuda.pitch),
        )
    } else {
        (
            format!(
                "{writer} writes {buffer} with {} bytes a pixel, but {reader} reads it with {}",
                wrote.texel_bytes, read.texel_bytes
            ),
            format!(
                "give GL the format and type that CUDA's pixels have, in place of {}",
                layouts::spell_format(pixels)
            ),
        )
    };
    Draft::new(message, scene.call, format!("read {}x{} pixels", read.width, read.height))
        .step(written, "wrote them")
        .about(buffer)
        .laid_out(wrote, read)
        .help(help)
}

/// All that a texture was ever given is one picture of its size, with smaller texels.
fn check_texels(end: &End) -> Option<Draft> {
    let id = end.resource.object?;
    let (texture, written) = (&end.process.gl.objects[id], end.process.sharing.writes.of(id)?);
    let Writer::Copy(copy @ ByteRegion { place: Place::Array(_), origin: [0, 0, 0], .. }) = written.writer
    else {
        return None;
    };
    let image = end
        .resource
        .shape
        .image()
        .filter(|_| written.is_always_so && end.process.sharing.writes.is_base_only(id))?;
    let array = image.array(0, 0);
    let ([row, rows, slices], element) = (array.bounds(), channel_bytes(array.format)?);
    let read = Layout {
        pitch: row,
        texel_bytes: array.texel_bytes(),
        width: array.extent[0],
        height: rows.saturating_mul(slices),
    };
    let packed =
        read.repacked(copy.bytes()).filter(|packed| packed.texel_bytes < read.texel_bytes && rows > 1)?;
    let channels = u64::from(array.channels);
    let (has_short_rows, is_other_type) =
        (copy.extent[1] == rows, [channels, 2 * channels].contains(&packed.texel_bytes));
    let is_one_channel = channels == 4 && packed.texel_bytes == element && has_short_rows;
    if !is_other_type && !is_one_channel || !has_short_rows && copy.extent[0] != row {
        return None;
    }
    let message = format!(
        "{texture} has {} bytes a texel, but CUDA only ever copies {} for each",
        read.texel_bytes, packed.texel_bytes
    );
    let help = match is_other_type {
        true => format!(
            "a copy converts nothing: make the pixels {}-bit first, or give the texture {} bits a channel",
            8 * element,
            8 * packed.texel_bytes / channels
        ),
        false => {
            "a copy converts nothing: give the pixels four channels first, or the texture one".to_owned()
        }
    };
    let wrote = if has_short_rows { Layout { pitch: row, ..packed } } else { packed };
    let draft = Draft::new(
        message,
        &written.call,
        format!("copied {} rows of {} bytes", copy.extent[1], copy.extent[0]),
    )
    .step(texture.specified.as_ref(), format!("made it {}", image.base))
    .about(texture)
    .laid_out(wrote, read)
    .help(help);
    let may_be_part = !is_other_type
        || !has_short_rows
        || texture.image()?.has_had_texels
        || layouts::is_usual_shape(copy.extent[0] / read.texel_bytes, rows);
    Some(if may_be_part { draft.severity(Severity::Note).note(MAY_BE_PART) } else { draft })
}
