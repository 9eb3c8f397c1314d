// Reads the loader's error only after the first calls, which make the tracer use the loader.
#include "scenario.h"

CASE(asks_afterwards) {
  dlopen("libno-such-library.so", RTLD_NOW);
  mark(0);
  glUnmapBuffer(GL_ARRAY_BUFFER);
  const char *error = dlerror();
  glFinish();
  puts(error ? error : "none");
  FACT("is_told_once", !dlerror());
}
