// Wrong pictures that give no error, and correct programs (ok_*) that come close to them.
#include "pictures.h"

static void copy_rows(Pointer to, size_t to_pitch, Pointer from, size_t from_pitch, size_t bytes, size_t rows) {
  CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = (CUdeviceptr)from, .srcPitch = from_pitch,
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = (CUdeviceptr)to, .dstPitch = to_pitch,
                        .WidthInBytes = bytes, .Height = rows};
  CU(cuMemcpy2DUnaligned, &copy);
}

// ---- Padded allocations ----

// A padded plane goes into a pixel buffer with its padding.
static void padded_buffer(int is_flat, int sets_row_length) {
  size_t pitch;
  Pointer plane = decoded_plane(&pitch);
  GLuint t = blank_texture(GL_R8, W, H, GL_RED, GL_UNSIGNED_BYTE);
  Resource r = register_buffer(blank_buffer(GL_PIXEL_UNPACK_BUFFER, pitch * H), 0);
  map(r);
  if (is_flat)
    CU(cuMemcpyDtoD, (CUdeviceptr)pointer_of(r), (CUdeviceptr)plane, pitch * H);
  else
    copy_rows(pointer_of(r), pitch, plane, pitch, W, H);
  unmap(r);
  if (sets_row_length)
    glPixelStorei(GL_UNPACK_ROW_LENGTH, pitch);
  GL(glTexSubImage2D, GL_TEXTURE_2D, 0, 0, 0, W, H, GL_RED, GL_UNSIGNED_BYTE, 0);
  wrong_rows(t, GL_RED, W, H);
  unregister(r);
}

CASE(padding_copied_flat) { padded_buffer(1, 0); }
CASE(ok_padding_copied_flat) { padded_buffer(1, 1); }
CASE(padding_copied_by_rows) { padded_buffer(0, 0); }
CASE(ok_padding_copied_by_rows) { padded_buffer(0, 1); }

// `fills` and `reads` say whether each keeps to the allocation's pitch.
static void plane_to_texture(int fills, int reads) {
  size_t pitch;
  Pointer plane = decoded_plane(&pitch);
  if (!fills)
    upload(plane, picture(W, W, H), W * H);
  GLuint t = blank_texture(GL_R8, W, H, GL_RED, GL_UNSIGNED_BYTE);
  Resource r = register_image(t, GL_TEXTURE_2D, 0);
  map(r);
  rows_to_array(array_of(r, 0, 0), plane, reads ? pitch : W, W, H);
  unmap(r);
  wrong_rows(t, GL_RED, W, H);
  unregister(r);
}

CASE(width_given_as_pitch) { plane_to_texture(1, 0); }
CASE(padded_plane_filled_flat) { plane_to_texture(0, 1); }
CASE(ok_padding_never_used) { plane_to_texture(0, 0); }

static void plane_part(int step, int is_pitch_width) {
  size_t pitch;
  Pointer plane = decoded_plane(&pitch);
  Resource r = register_image(blank_texture(GL_R8, W, H, GL_RED, GL_UNSIGNED_BYTE), GL_TEXTURE_2D, 0);
  map(r);
  rows_to_array(array_of(r, 0, 0), plane, step * pitch, is_pitch_width ? pitch : W, H / step);
  unmap(r);
  unregister(r);
}

CASE(pitch_given_as_width) { plane_part(1, 1); }
CASE(ok_every_other_row) { plane_part(2, 0); }

// ---- Pixel buffers ----

// CUDA copies `size` bytes, or with 0 runs a kernel, into a buffer for a texture of width x H.
static void upload_from_cuda(size_t room, size_t size, int width, GLenum format, GLenum type) {
  blank_texture(GL_RGBA8, width, H, GL_RGBA, GL_UNSIGNED_BYTE);
  Resource r = register_buffer(blank_buffer(GL_PIXEL_UNPACK_BUFFER, room), 0);
  map(r);
  if (size)
    upload(pointer_of(r), picture(size, size, 1), size);
  else
    launch(pointer_of(r), 0, 0);
  unmap(r);
  GL(glTexSubImage2D, GL_TEXTURE_2D, 0, 0, 0, width, H, format, type, 0);
  unregister(r);
}

CASE(row_length_left_set) {
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 80);
  upload_from_cuda(80 * 4 * H, 64 * 4 * H, 64, GL_RGBA, GL_UNSIGNED_BYTE);
}

CASE(floats_unpacked_as_bytes) { upload_from_cuda(64 * 16 * H, 64 * 16 * H, 64, GL_RGBA, GL_UNSIGNED_BYTE); }
CASE(bytes_unpacked_as_floats) { upload_from_cuda(64 * 4 * H, 64 * 4 * H, 64, GL_RGBA, GL_FLOAT); }
CASE(kernel_rows_unpacked_padded) { upload_from_cuda(200 * H, 0, 50, GL_RGB, GL_UNSIGNED_BYTE); }
CASE(ok_kernel_rows_padded) { upload_from_cuda(152 * H, 0, 50, GL_RGB, GL_UNSIGNED_BYTE); }
CASE(ok_rows_padded_as_gl_does) { upload_from_cuda(200 * H, 152 * H, 50, GL_RGB, GL_UNSIGNED_BYTE); }
CASE(ok_first_rows_updated) { upload_from_cuda(64 * 4 * H, 64 * 4 * 5, 64, GL_RGBA, GL_UNSIGNED_BYTE); }

static void download_for_cuda(int alignment) {
  new_target();
  Resource r = register_buffer(blank_buffer(GL_PIXEL_PACK_BUFFER, 200 * H), READ_ONLY);
  glPixelStorei(GL_PACK_ALIGNMENT, alignment);
  GL(glReadPixels, 0, 0, 50, H, GL_RGB, GL_UNSIGNED_BYTE, 0);
  map(r);
  CU(cuMemcpyDtoD, (CUdeviceptr)allocate(150 * H), (CUdeviceptr)pointer_of(r), 150 * H);
  unmap(r);
  unregister(r);
}

CASE(padded_download_copied_flat) { download_for_cuda(4); }
CASE(ok_packed_download_copied_flat) { download_for_cuda(1); }

CASE(pack_buffer_left_bound) {
  new_target();
  blank_buffer(GL_PIXEL_PACK_BUFFER, 64 * 256);
  GL(glReadPixels, 0, 0, 64, 64, GL_RGBA, GL_UNSIGNED_BYTE, malloc(64 * 256));
}

CASE(ok_mapped_and_left) {
  Resource r = register_buffer(new_buffer(), 0);
  map(r);
  unmap(r);
  unregister(r);
}

// ---- Texels ----

// Each hand-off copies rows of one of these lengths into a texture of 64 x 64.
static void copy_into(GLenum internal, int count, const size_t *row_bytes) {
  Resource r = register_image(blank_texture(internal, 64, 64, GL_RGBA, GL_FLOAT), GL_TEXTURE_2D, 0);
  for (int i = 0; i < count; i++) {
    map(r);
    fill_array(array_of(r, 0, 0), 0x22, row_bytes[i], 64);
    unmap(r);
  }
  unregister(r);
}

CASE(bytes_into_floats) { copy_into(GL_RGBA32F, 2, (size_t[]){256, 256}); }
CASE(halves_into_floats) { copy_into(GL_RGBA32F, 1, (size_t[]){512}); }
CASE(ok_whole_then_quarter) { copy_into(GL_RGBA32F, 2, (size_t[]){1024, 256}); }
CASE(ok_left_half_of_bytes) { copy_into(GL_RGBA8, 1, (size_t[]){128}); }

// ---- Sampling ----

static Resource painted(GLuint t) {
  Resource r = register_image(t, GL_TEXTURE_2D, 0);
  map(r);
  fill_array(array_of(r, 0, 0), 0x22, 256, 64);
  unmap(r);
  return r;
}

static GLuint texture_with(GLenum filter) {
  GLuint t = blank_texture(GL_RGBA8, 64, 64, GL_RGBA, GL_UNSIGNED_BYTE);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
  return t;
}

// Draws with a shader that samples unit 3, which is not the active one.
static void show_unit_3(const char *sampler_type) {
  char source[200];
  sprintf(source, "#version 450\nlayout(binding = 3) uniform %s s; in vec2 at; out vec4 c;"
                  " void main() { c = vec4(texture(s, at)); }", sampler_type);
  GLuint target = new_target();
  covering_program(source);
  GL(glDrawArrays, GL_TRIANGLES, 0, 3);
  FACT("shown", first_texel(target));
}

static void with_sampler(GLenum own_filter, GLenum sampler_filter) {
  GLuint t = texture_with(own_filter), sampler;
  Resource r = painted(t);
  glCreateSamplers(1, &sampler);
  glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, sampler_filter);
  glBindSampler(3, sampler);
  glBindTextureUnit(3, t);
  show_unit_3("sampler2D");
  unregister(r);
}

CASE(sampler_needs_mipmaps) { with_sampler(GL_LINEAR, GL_NEAREST_MIPMAP_LINEAR); }
CASE(ok_sampler_needs_none) { with_sampler(GL_NEAREST_MIPMAP_LINEAR, GL_LINEAR); }

CASE(ok_bound_and_not_sampled) {
  GLuint t = texture_with(GL_NEAREST_MIPMAP_LINEAR);
  Resource r = painted(t);
  glBindTextureUnit(1, t);
  glBindTextureUnit(3, new_texture());
  show_unit_3("sampler2D");
  unregister(r);
}

static void integers_with(GLenum mag_filter) {
  GLuint t = blank_texture(GL_RGBA8UI, 64, 64, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, mag_filter);
  Resource r = painted(t);
  glBindTextureUnit(3, t);
  show_unit_3("usampler2D");
  unregister(r);
}

CASE(integers_filtered) { integers_with(GL_LINEAR); }
CASE(ok_integers_not_filtered) { integers_with(GL_NEAREST); }

static void paint_and_show(GLuint t) {
  Resource r = painted(t);
  show(t, 16);
  unregister(r);
}

CASE(ok_max_level_is_0) {
  GLuint t = texture_with(GL_NEAREST_MIPMAP_LINEAR);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, 0);
  paint_and_show(t);
}

static GLuint immutable_texture(int levels) {
  GLuint t;
  glCreateTextures(GL_TEXTURE_2D, 1, &t);
  glTextureStorage2D(t, levels, GL_RGBA8, 64, 64);
  return t;
}

CASE(ok_immutable_with_one_level) { paint_and_show(immutable_texture(1)); }
CASE(immutable_levels_never_made) { paint_and_show(immutable_texture(3)); }

CASE(ok_levels_written_by_cuda) {
  GLuint t = immutable_texture(2);
  Resource r = register_image(t, GL_TEXTURE_2D, 0);
  map(r);
  fill_array(array_of(r, 0, 1), 0x22, 128, 32);
  fill_array(array_of(r, 0, 0), 0x22, 256, 64);
  unmap(r);
  show(t, 16);
  unregister(r);
}

CASE(incomplete_behind_pixel_buffer) {
  GLuint t = texture_with(GL_NEAREST_MIPMAP_LINEAR);
  Resource r = register_buffer(blank_buffer(GL_PIXEL_UNPACK_BUFFER, 64 * 256), 0);
  map(r);
  launch(pointer_of(r), 0, 0);
  unmap(r);
  GL(glTexSubImage2D, GL_TEXTURE_2D, 0, 0, 0, 64, 64, GL_RGBA, GL_UNSIGNED_BYTE, 0);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
  show(t, 64);
  unregister(r);
}
