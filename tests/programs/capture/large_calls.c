// Programs whose calls, while in progress, hold more than a reader keeps.
#include "scenario.h"

enum { THREADS = 24, NAMES = 200000, MESSAGES = 5000 };
static GLuint names[NAMES];
static pthread_barrier_t all_in_calls;

static void wait_for_all(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei n, const GLchar *text,
                         const void *unused) {
  pthread_barrier_wait(&all_in_calls);
}

static void *make_large_call(void *unused) {
  make_current(new_context(EGL_NO_CONTEXT));
  glDebugMessageCallback(wait_for_all, 0);
  glDrawBuffers(NAMES, names);
  return unused;
}

CASE(on_many_threads) {
  start_gl();
  memset(names, 0xff, sizeof names);
  pthread_t threads[THREADS];
  pthread_barrier_init(&all_in_calls, 0, THREADS);
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], 0, make_large_call, 0);
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], 0);
  mark(0);
}

static void add_messages(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei n, const GLchar *text,
                         const void *unused) {
  static char invalid[4000];
  memset(invalid, 0xff, sizeof invalid - 1);
  for (int i = 0; type == GL_DEBUG_TYPE_ERROR && i < MESSAGES; i++)
    glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_OTHER, 0, GL_DEBUG_SEVERITY_HIGH, -1, invalid);
}

CASE(with_many_messages) {
  start_gl();
  glDebugMessageCallback(add_messages, 0);
  glUnmapBuffer(GL_ARRAY_BUFFER);
  mark(0);
}
