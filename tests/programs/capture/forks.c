// Programs that fork while another thread is within the tracer. No child may inherit a held lock.
#include "scenario.h"
#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum { CHILDREN = 100, SECONDS_TO_HANG = 30 };

// Ends the program unless `work` ends well in a child.
static void in_child(void (*work)(int), int number) {
  if (!fork()) {
    alarm(SECONDS_TO_HANG);
    work(number);
    _exit(0);
  }
  int status;
  if (wait(&status) < 0 || status)
    _exit(1);
}

static void *repeat(void *work) {
  for (int number = 0;; number++) {
    ((void (*)(int))work)(number);
    if (number % 64 == 0)
      usleep(20);
  }
  return 0;
}

static void fork_beside(void (*busy)(int), void (*child)(int)) {
  pthread_t thread;
  pthread_create(&thread, 0, repeat, busy);
  for (int number = 0; number < CHILDREN; number++)
    in_child(child, number);
}

static void flush(int number) { glFlush(); }

CASE(beside_calls) { fork_beside(flush, mark); }

static void look_up(int number) { dlsym(RTLD_DEFAULT, "glFlush"); }

static void look_up_and_mark(int number) {
  look_up(number);
  mark(number);
}

CASE(beside_lookups) { fork_beside(look_up, look_up_and_mark); }

static atomic_int is_starting;

static void *make_first_call(void *unused) {
  is_starting = 1;
  glFlush();
  return unused;
}

// Each number forks at a later point of the tracer's setup.
static void fork_during_first_call(int number) {
  pthread_t thread;
  pthread_create(&thread, 0, make_first_call, 0);
  while (!is_starting) {
  }
  for (volatile int delay = 0; delay < number * 1000; delay++) {
  }
  in_child(mark, number);
  pthread_join(thread, 0);
}

CASE(beside_the_first_call) {
  for (int number = 0; number < CHILDREN; number++)
    in_child(fork_during_first_call, number);
}
