// GL state that decides what a call touches: valid programs (ok_*), programs that lint cannot judge
// (unsure_*), and their faulty twins. Most print a texel or byte, which shows what the driver really did.
#include "harness.h"

static GLuint framebuffer, textures[2];

// A bound framebuffer with two colour attachments. No texture is left bound.
static void two_attachments(void) {
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  for (int i = 0; i < 2; i++)
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + i, GL_TEXTURE_2D, textures[i] = new_texture(), 0);
  glBindTexture(GL_TEXTURE_2D, 0);
  glViewport(0, 0, 64, 64);
}

static Resource shared_attachment(int index) {
  two_attachments();
  return register_image(textures[index], GL_TEXTURE_2D, 0);
}

static void draw_to_both(void) { glDrawBuffers(2, (GLenum[]){GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1}); }

static void quad(void) {
  glBegin(GL_QUADS);
  glVertex2f(-1, -1);
  glVertex2f(1, -1);
  glVertex2f(1, 1);
  glVertex2f(-1, 1);
  glEnd();
}

static void texel(GLuint texture) {
  static unsigned char bytes[64 * 64 * 4];
  glGetTextureImage(texture, 0, GL_RGBA, GL_UNSIGNED_BYTE, sizeof bytes, bytes);
  FACT("texel", bytes[0]);
}

// Runs the statements while CUDA has the resource, and then shows both attachments.
#define WHILE_MAPPED(resource, ...) \
  do { \
    map(resource); \
    __VA_ARGS__; \
    gl_result("while_mapped"); \
    unmap(resource); \
    unregister(resource); \
    for (int i = 0; i < 2 && textures[i]; i++) \
      texel(textures[i]); \
  } while (0)

// Either source may be null. `varyings` are captured into separate buffers.
static void use_program(const char *vertex, const char *fragment, int count, const char **varyings) {
  GLuint program = glCreateProgram();
  const char *sources[] = {vertex, fragment};
  for (int i = 0; i < 2; i++) {
    if (!sources[i])
      continue;
    GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
    glShaderSource(shader, 2, (const char *[]){"#version 430 compatibility\n", sources[i]}, 0);
    glCompileShader(shader);
    glAttachShader(program, shader);
  }
  glTransformFeedbackVaryings(program, count, varyings, GL_SEPARATE_ATTRIBS);
  glLinkProgram(program);
  GL(glUseProgram, program);
}

static const char PLAIN_VERTEX[] = "void main() { gl_Position = gl_Vertex; gl_FrontColor = vec4(1); }";

// ---- Draw and read buffers
CASE(second_draw_buffer) {
  Resource r = shared_attachment(1);
  draw_to_both();
  WHILE_MAPPED(r, quad());
}

static void masked(int index) {
  Resource r = shared_attachment(1);
  draw_to_both();
  glColorMaski(index, 0, 0, 0, 0);
  WHILE_MAPPED(r, glClear(GL_COLOR_BUFFER_BIT), quad());
}

CASE(ok_mask_of_its_draw_buffer) { masked(1); }

CASE(mask_of_other_draw_buffer) { masked(0); }

static void clear_one(int index) {
  Resource r = shared_attachment(1);
  draw_to_both();
  glBindFramebuffer(GL_FRAMEBUFFER, 0);
  WHILE_MAPPED(r, glClearNamedFramebufferfv(framebuffer, GL_COLOR, index, (GLfloat[]){1, 1, 1, 1}));
}

CASE(ok_clear_of_other_draw_buffer) { clear_one(0); }

CASE(clear_of_its_draw_buffer) { clear_one(1); }

static void read_from(GLenum attachment) {
  Resource r = shared_attachment(1);
  char bytes[4];
  glReadBuffer(attachment);
  WHILE_MAPPED(r, glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, bytes));
}

CASE(ok_other_read_buffer) { read_from(GL_COLOR_ATTACHMENT0); }

CASE(its_read_buffer) { read_from(GL_COLOR_ATTACHMENT1); }

CASE(blit_ignores_mask) {
  Resource r = shared_attachment(1);
  glClear(GL_COLOR_BUFFER_BIT);
  glDrawBuffer(GL_COLOR_ATTACHMENT1);
  glColorMask(0, 0, 0, 0);
  WHILE_MAPPED(r, glBlitFramebuffer(0, 0, 64, 64, 0, 0, 64, 64, GL_COLOR_BUFFER_BIT, GL_NEAREST));
}

CASE(ok_empty_scissor) {
  Resource r = shared_attachment(0);
  glEnable(GL_SCISSOR_TEST);
  glScissor(0, 0, 0, 0);
  WHILE_MAPPED(r, glClear(GL_COLOR_BUFFER_BIT), quad());
}

CASE(ok_selection_mode) {
  Resource r = shared_attachment(0);
  GLuint hits[8];
  glSelectBuffer(8, hits);
  WHILE_MAPPED(r, glRenderMode(GL_SELECT), quad(), glRenderMode(GL_RENDER));
}

CASE(one_output_for_all_draw_buffers) {
  Resource r = shared_attachment(1);
  draw_to_both();
  use_program(PLAIN_VERTEX, "layout(location = 0) out vec4 c; void main() { c = vec4(1); }", 0, 0);
  WHILE_MAPPED(r, quad());
}

CASE(one_colour_for_all_draw_buffers) {
  Resource r = shared_attachment(1);
  draw_to_both();
  use_program(PLAIN_VERTEX, "void main() { gl_FragColor = vec4(1); }", 0, 0);
  WHILE_MAPPED(r, quad());
}

static GLuint query_of_no_samples(void) {
  GLuint query;
  glGenQueries(1, &query);
  glBeginQuery(GL_SAMPLES_PASSED, query);
  glEndQuery(GL_SAMPLES_PASSED);
  return query;
}

CASE(unsure_conditional_draw) {
  Resource r = shared_attachment(0);
  GLuint query = query_of_no_samples();
  WHILE_MAPPED(r, glBeginConditionalRender(query, GL_QUERY_WAIT), quad(), glEndConditionalRender());
}

CASE(ok_query_result_into_memory) {
  two_attachments();
  Resource r = register_buffer(new_buffer(), 0);
  GLuint query = query_of_no_samples(), samples = 1;
  WHILE_MAPPED(r, glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples));
  FACT("samples", samples);
}

// ---- The older draw calls
CASE(rectangle) {
  Resource r = shared_attachment(0);
  WHILE_MAPPED(r, glRectd(-1, -1, 0, 0));
}

CASE(rectangle_of_shorts) {
  Resource r = shared_attachment(0);
  WHILE_MAPPED(r, glRects(-1, -1, 0, 0));
}

CASE(bitmap) {
  Resource r = shared_attachment(0);
  glWindowPos2i(0, 0);
  WHILE_MAPPED(r, glBitmap(8, 1, 0, 0, 0, 0, (GLubyte[4]){0xff}));
}

CASE(ok_work_on_nothing) {
  Resource r = shared_attachment(0);
  WHILE_MAPPED(r, glBitmap(0, 0, 0, 0, 4, 4, 0), glDrawArraysInstanced(GL_POINTS, 0, 3, 0), glClear(0),
               glTextureSubImage2D(textures[0], 0, 0, 0, 0, 0, GL_RGBA, GL_UNSIGNED_BYTE, ""));
}

CASE(evaluator_mesh) {
  Resource r = shared_attachment(0);
  glMap2f(GL_MAP2_VERTEX_3, 0, 1, 3, 2, 0, 1, 6, 2, (GLfloat[]){-1, -1, 0, 1, -1, 0, -1, 1, 0, 1, 1, 0});
  glEnable(GL_MAP2_VERTEX_3);
  glMapGrid2f(1, 0, 1, 1, 0, 1);
  WHILE_MAPPED(r, glEvalMesh2(GL_FILL, 0, 1, 0, 1));
}

CASE(invalidated_attachment) {
  Resource r = shared_attachment(1);
  textures[0] = 0;
  WHILE_MAPPED(r, glInvalidateFramebuffer(GL_FRAMEBUFFER, 1, (GLenum[]){GL_COLOR_ATTACHMENT1}));
}

// ---- Arrays
// The shared buffer is left bound to GL_ARRAY_BUFFER, and plain vertices are enabled.
static Resource shared_buffer(void) {
  two_attachments();
  new_buffer();
  glVertexPointer(2, GL_FLOAT, 0, 0);
  glEnableClientState(GL_VERTEX_ARRAY);
  return register_buffer(new_buffer(), 0);
}

static void points(void) { glDrawArrays(GL_POINTS, 0, 3); }

CASE(array_element) {
  Resource r = shared_buffer();
  glVertexPointer(2, GL_FLOAT, 0, 0);
  WHILE_MAPPED(r, glBegin(GL_POINTS), glArrayElement(0), glEnd());
}

CASE(ok_interleaved_arrays_disable_colours) {
  Resource r = shared_buffer();
  glColorPointer(4, GL_FLOAT, 0, 0);
  glEnableClientState(GL_COLOR_ARRAY);
  new_buffer();
  glInterleavedArrays(GL_N3F_V3F, 0, 0);
  WHILE_MAPPED(r, points());
}

CASE(ok_attribute_0_overrides_vertices) {
  Resource r = shared_buffer();
  glVertexPointer(2, GL_FLOAT, 0, 0);
  new_buffer();
  glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, 0);
  glEnableVertexAttribArray(0);
  WHILE_MAPPED(r, points());
}

#define EXT(function) ((__typeof__(&function))eglGetProcAddress(#function))

static void coordinates_of_unit_1(int disabled_unit) {
  Resource r = shared_buffer();
  EXT(glMultiTexCoordPointerEXT)(GL_TEXTURE1, 2, GL_FLOAT, 0, 0);
  EXT(glEnableClientStateiEXT)(GL_TEXTURE_COORD_ARRAY, 1);
  EXT(glDisableClientStateiEXT)(GL_TEXTURE_COORD_ARRAY, disabled_unit);
  WHILE_MAPPED(r, points());
}

CASE(ok_coordinates_disabled_by_index) { coordinates_of_unit_1(1); }

CASE(coordinates_enabled_by_index) { coordinates_of_unit_1(0); }

static void attribute_5(const char *vertex) {
  Resource r = shared_buffer();
  glVertexAttribPointer(5, 4, GL_FLOAT, 0, 0, 0);
  glEnableVertexAttribArray(5);
  use_program(vertex, 0, 0, 0);
  WHILE_MAPPED(r, points());
}

CASE(unsure_attribute_not_in_shader) { attribute_5(PLAIN_VERTEX); }

CASE(attribute_in_a_matrix) { attribute_5("layout(location = 2) in mat4 m; void main() { gl_Position = m * gl_Vertex; }"); }

CASE(vertices_read_by_shader) {
  Resource r = shared_buffer();
  glVertexPointer(2, GL_FLOAT, 0, 0);
  use_program(PLAIN_VERTEX, 0, 0, 0);
  WHILE_MAPPED(r, points());
}

static void pushed_arrays(GLbitfield mask) {
  Resource r = shared_buffer();
  glPushClientAttrib(mask);
  glVertexPointer(2, GL_FLOAT, 0, 0);
  glPopClientAttrib();
  GLint source;
  glGetIntegerv(GL_VERTEX_ARRAY_BUFFER_BINDING, &source);
  FACT("source", source);
  WHILE_MAPPED(r, points());
}

CASE(ok_popped_arrays) { pushed_arrays(GL_CLIENT_VERTEX_ARRAY_BIT); }

CASE(arrays_not_pushed) { pushed_arrays(GL_CLIENT_PIXEL_STORE_BIT); }

CASE(ok_popped_pixel_buffer) {
  two_attachments();
  GLuint buffer = new_buffer();
  Resource r = register_buffer(buffer, 0);
  char bytes[4];
  glPushClientAttrib(GL_CLIENT_PIXEL_STORE_BIT);
  glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
  glPopClientAttrib();
  WHILE_MAPPED(r, glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, bytes));
}

CASE(second_feedback_buffer) {
  Resource r = shared_buffer();
  GLint shared;
  glGetIntegerv(GL_ARRAY_BUFFER_BINDING, &shared);
  use_program("out float a, b; void main() { a = b = 0; gl_Position = vec4(0); }", 0, 2, (const char *[]){"a", "b"});
  glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, new_buffer());
  glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 1, shared);
  glEnable(GL_RASTERIZER_DISCARD);
  WHILE_MAPPED(r, glBeginTransformFeedback(GL_POINTS), points(), glEndTransformFeedback());
  gl_first_byte(shared);
}

// ---- Textures
static GLuint shared, plain;

// The shared texture is left bound and enabled. A draw that samples it gives texel 17, and any other 255.
static Resource shared_texture(void) {
  two_attachments();
  plain = new_texture();
  glClearTexImage(plain, 0, GL_RGBA, GL_UNSIGNED_BYTE, "\xff\xff\xff\xff");
  shared = new_texture();
  glEnable(GL_TEXTURE_2D);
  glClear(GL_COLOR_BUFFER_BIT);
  return register_image(shared, GL_TEXTURE_2D, 0);
}

static void use_fragment_program(const char *text) {
  EXT(glBindProgramARB)(GL_FRAGMENT_PROGRAM_ARB, 1);
  EXT(glProgramStringARB)(GL_FRAGMENT_PROGRAM_ARB, GL_PROGRAM_FORMAT_ASCII_ARB, strlen(text), text);
  GL(glEnable, GL_FRAGMENT_PROGRAM_ARB);
}

CASE(ok_fragment_program_samples_nothing) {
  Resource r = shared_texture();
  use_fragment_program("!!ARBfp1.0\nMOV result.color, 1.0;\nEND");
  WHILE_MAPPED(r, quad());
}

CASE(fragment_program_samples_disabled_unit) {
  Resource r = shared_texture();
  glDisable(GL_TEXTURE_2D);
  use_fragment_program("!!ARBfp1.0\nTEX result.color, fragment.texcoord[0], texture[0], 2D;\nEND");
  WHILE_MAPPED(r, quad());
}

CASE(vertex_shader_alone) {
  Resource r = shared_texture();
  use_program(PLAIN_VERTEX, 0, 0, 0);
  WHILE_MAPPED(r, quad());
}

CASE(ok_fragment_shader_ignores_enables) {
  Resource r = shared_texture();
  use_program(0, "void main() { gl_FragColor = vec4(1); }", 0, 0);
  WHILE_MAPPED(r, quad());
}

CASE(ok_discard_before_sampling) {
  Resource r = shared_texture();
  use_program(PLAIN_VERTEX, "uniform sampler2D s; void main() { gl_FragColor = texture(s, vec2(0)); }", 0, 0);
  glEnable(GL_RASTERIZER_DISCARD);
  WHILE_MAPPED(r, quad());
}

CASE(read_only_image) {
  Resource r = shared_texture();
  glBindTexture(GL_TEXTURE_2D, 0);
  glBindImageTexture(0, shared, 0, 0, 0, GL_READ_ONLY, GL_RGBA8);
  use_program(PLAIN_VERTEX, "layout(rgba8) readonly uniform image2D i; void main() { gl_FragColor = imageLoad(i, ivec2(0)); }", 0, 0);
  WHILE_MAPPED(r, quad());
}

CASE(texture_not_pushed) {
  Resource r = shared_texture();
  glBindTexture(GL_TEXTURE_2D, plain);
  glPushAttrib(GL_ENABLE_BIT);
  glBindTexture(GL_TEXTURE_2D, shared);
  glPopAttrib();
  WHILE_MAPPED(r, quad());
}

CASE(ok_multi_bind_fails_in_part) {
  Resource r = shared_texture();
  GL(glBindTextures, 0, 2, (GLuint[]){plain, 9999});
  WHILE_MAPPED(r, quad());
}

CASE(multi_bind_fails_in_part) {
  Resource r = shared_texture();
  glBindTexture(GL_TEXTURE_2D, plain);
  GL(glBindTextures, 0, 2, (GLuint[]){shared, 9999});
  WHILE_MAPPED(r, quad());
}

// ---- Display lists
#define LIST(name, mode, ...) (glNewList(name, mode), __VA_ARGS__, glEndList())

CASE(ok_draw_only_compiled) {
  Resource r = shared_texture();
  WHILE_MAPPED(r, LIST(1, GL_COMPILE, quad(), glClear(GL_COLOR_BUFFER_BIT)));
}

CASE(draw_compiled_and_executed) {
  Resource r = shared_texture();
  WHILE_MAPPED(r, LIST(1, GL_COMPILE_AND_EXECUTE, quad()));
}

static void nested_lists(int binds_shared) {
  Resource r = shared_texture();
  glBindTexture(GL_TEXTURE_2D, binds_shared ? plain : shared);
  LIST(258, GL_COMPILE, glPushAttrib(GL_TEXTURE_BIT), glBindTexture(GL_TEXTURE_2D, binds_shared ? shared : plain),
       glEnable(GL_DITHER), glCallList(7), glPopAttrib());
  LIST(7, GL_COMPILE, quad());
  glListBase(256);
  WHILE_MAPPED(r, glCallLists(2, GL_UNSIGNED_SHORT, (GLushort[]){1, 2}));
}

CASE(ok_list_binds_another_texture) { nested_lists(0); }

CASE(list_binds_the_texture) { nested_lists(1); }

CASE(unsure_list_disables_texturing) {
  Resource r = shared_texture();
  LIST(1, GL_COMPILE, glDisable(GL_TEXTURE_2D), quad(), glEnable(GL_TEXTURE_2D));
  WHILE_MAPPED(r, glCallList(1));
}

CASE(ok_list_leaves_another_texture_bound) {
  Resource r = shared_texture();
  LIST(1, GL_COMPILE, glBindTexture(GL_TEXTURE_2D, plain));
  glCallList(1);
  GL(glTexImage2D, GL_TEXTURE_2D, 0, GL_RGBA8, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, "\xff\xff\xff\xff");
  WHILE_MAPPED(r, quad());
}

CASE(ok_list_deleted) {
  Resource r = shared_texture();
  LIST(1, GL_COMPILE, quad());
  glDeleteLists(1, 1);
  WHILE_MAPPED(r, glCallList(1));
}

CASE(ok_list_has_copied_its_vertices) {
  Resource r = shared_buffer();
  glVertexPointer(2, GL_FLOAT, 0, 0);
  LIST(1, GL_COMPILE, points());
  WHILE_MAPPED(r, glCallList(1));
}

CASE(list_copies_vertices) {
  Resource r = shared_buffer();
  glVertexPointer(2, GL_FLOAT, 0, 0);
  WHILE_MAPPED(r, LIST(1, GL_COMPILE, points()));
}

CASE(ok_cuda_writes_while_list_is_made) {
  Resource r = shared_texture();
  glBindTexture(GL_TEXTURE_2D, plain);
  glNewList(1, GL_COMPILE);
  map(r);
  fill_array(array_of(r, 0, 0), 0x22, 256, 64);
  unmap(r);
  glEndList();
  texel(shared);
  glClearTexImage(shared, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0);
  GL(glCallList, 1);
  texel(shared);
  unregister(r);
}

// ---- Views
// Layer 1 of level 0 is shared through a view. GL writes the parent, or a view of all of it.
static void write_beside_view(int level, int layer, int through_view) {
  GLuint parent, views[2];
  glCreateTextures(GL_TEXTURE_2D_ARRAY, 1, &parent);
  glTextureStorage3D(parent, 2, GL_RGBA8, 64, 64, 2);
  glGenTextures(2, views);
  GL(glTextureView, views[0], GL_TEXTURE_2D, parent, GL_RGBA8, 0, 1, 1, 1);
  GL(glTextureView, views[1], GL_TEXTURE_2D_ARRAY, parent, GL_RGBA8, 0, 2, 0, 2);
  Resource r = register_image(views[0], GL_TEXTURE_2D, 0);
  GLuint written = through_view ? views[1] : parent;
  WHILE_MAPPED(r, glTextureSubImage3D(written, level, 0, 0, layer, 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, "abcd"));
}

CASE(ok_other_level_of_parent) { write_beside_view(1, 1, 0); }

CASE(ok_other_layer_of_parent) { write_beside_view(0, 0, 0); }

CASE(same_layer_of_other_view) { write_beside_view(0, 1, 1); }

// A 4:3 picture in a 16:9 texture has as many bytes as three channels would.
CASE(ok_narrower_picture) {
  GLuint texture = new_texture();
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 1920, 1080, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0);
  Resource r = register_image(texture, GL_TEXTURE_2D, 0);
  WHILE_MAPPED(r, fill_array(array_of(r, 0, 0), 0x22, 1440 * 4, 1080));
}

// ---- Contexts and displays
CASE(use_in_context_without_errors) {
  EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_OPENGL_NO_ERROR_KHR, EGL_TRUE, EGL_NONE};
  eglMakeCurrent(display, 0, 0, eglCreateContext(display, EGL_NO_CONFIG_KHR, 0, attributes));
  Resource r = register_buffer(new_buffer(), 0);
  WHILE_MAPPED(r, glBufferSubData(GL_ARRAY_BUFFER, 0, 4, "abcd"));
}

// Where EGL does not count references, there is only one to end.
CASE(ok_display_with_a_reference_left) {
  int counts = !!strstr(eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), "EGL_KHR_display_reference");
  EGLAttrib device;
  ((PFNEGLQUERYDISPLAYATTRIBEXTPROC)eglGetProcAddress("eglQueryDisplayAttribEXT"))(display, EGL_DEVICE_EXT, &device);
  make_current(0);
  EGLDisplay counted = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, (void *)device, (EGLAttrib[]){EGL_TRACK_REFERENCES_KHR, EGL_TRUE, EGL_NONE});
  counts = counts && counted;
  FACT("counts", counts);
  display = counts ? counted : display;
  for (int i = 0; i < 2; i++)
    eglInitialize(display, 0, 0);
  EGLContext context = new_context(0);
  make_current(context);
  Resource r = register_buffer(new_buffer(), 0);
  make_current(0);
  if (counts)
    eglTerminate(display);
  make_current(context);
  WHILE_MAPPED(r, pointer_of(r));
}
