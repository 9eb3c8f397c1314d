// The parts of programs whose symbols meet the hooks'. A macro chooses one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(HOST)
// Opens every plug-in, and then runs each. The first argument is the flags for dlopen.
int main(int argc, char **argv) {
  void *plugins[argc];
  for (int i = 2; i < argc; i++)
    plugins[i] = dlopen(argv[i], atoi(argv[1]));
  for (int i = 2; i < argc; i++)
    ((void (*)(void))dlsym(plugins[i], "run"))();
}

#elif defined(LOADER)
// A run-time loader that names its pointers as the functions are named.
int (*cuInit)(unsigned);
int (*cuDriverGetVersion)(int *);

__attribute__((constructor)) static void load(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  cuInit = driver ? dlsym(driver, "cuInit") : 0;
  cuDriverGetVersion = driver ? dlsym(driver, "cuDriverGetVersion") : 0;
}

void run(void) {
  printf("cuInit %d\n", cuInit ? cuInit(0) : -1);
  printf("finds its variable %d\n", dlsym(dlopen(LOADER, RTLD_NOW | RTLD_NOLOAD), "cuInit") == (void *)&cuInit);
}

#elif defined(WEAK_PROBE)
// An optional dependency, in a program or a plug-in.
extern int cuInit(unsigned) __attribute__((weak));

void run(void) { puts(cuInit ? "CUDA is linked" : "no CUDA"); }

int main(void) { run(); }

#elif defined(GL_LIBRARY)
void glFlush(void) { puts(GL_LIBRARY); }

#elif defined(GL_USER)
void glFlush(void);

void run(void) {
  glFlush();
  ((void (*)(void))dlsym(RTLD_DEFAULT, "glFlush"))();
  puts("ran");
}
#endif
