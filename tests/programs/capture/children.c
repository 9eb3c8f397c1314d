// Programs whose children end badly, or leave the recording. Each exits with 0 itself.
#include "scenario.h"
#include <signal.h>
#include <sys/wait.h>

static void in_child(void (*run)(void)) {
  const pid_t child = fork();
  if (!child) {
    run();
    _exit(0);
  }
  waitpid(child, 0, 0);
}

static int recurse(volatile char *outer) {
  volatile char inner[4096] = {*outer};
  return recurse(inner) + *inner;
}

CASE(aborts) {
  mark(0);
  abort();
}

CASE(overflows) {
  mark(0);
  recurse("");
}

CASE(fails) {
  mark(0);
  exit(3);
}

CASE(is_dismissed) {
  mark(0);
  raise(SIGTERM);
}

static void fail_without_calls(void) { _exit(1); }

CASE(has_children_that_crash) {
  in_child(aborts);
  in_child(overflows);
  in_child(fails);
  in_child(abort);
}

CASE(has_children_that_end_as_usual) {
  in_child(is_dismissed);
  in_child(fail_without_calls);
}

CASE(never_learns_of_a_crash) {
  signal(SIGCHLD, SIG_IGN);
  in_child(aborts);
}

CASE(has_a_shell_run_a_crash) { FACT("status", system("kill -SEGV $$") & 0x7f); }

static void start_without_environment(void) {
  execle("/bin/echo", "echo", "1", "2", "3", "4", "5", NULL, (char *[]){"A=1", NULL});
}

CASE(starts_a_child_without_environment) { in_child(start_without_environment); }

// As a server does to set its title. The child runs on until its input ends.
CASE(leaves_a_child_that_overwrites_its_environment) {
  for (char **variable = environ; *variable; variable++)
    memset(*variable, 0, strlen(*variable));
  if (!fork())
    getchar();
}
