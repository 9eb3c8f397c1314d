// Programs that get, inherit or block signals.
#include "scenario.h"
#include <errno.h>
#include <signal.h>

static volatile sig_atomic_t seen[NSIG];

static void count(int number) { seen[number]++; }

// Prints each signal as often as it has come, once SIGRTMAX comes, which is passed on last.
CASE(counts) {
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  for (int number = 1; number < NSIG; number++)
    sigaction(number, &(struct sigaction){.sa_handler = count, .sa_mask = all}, 0);
  sigprocmask(SIG_SETMASK, &all, 0);
  puts("ready");
  while (!seen[SIGRTMAX]) {
    sigsuspend(&none);
    for (int number = 1; number < SIGRTMAX; number++)
      for (; seen[number]; seen[number]--)
        printf("signal %d\n", number);
  }
}

CASE(stops_itself) {
  printf("%d\n", getpid());
  raise(SIGTSTP);
  puts("continued");
}

// GL reads nothing while it has no context.
static void give_bad_pointer(void) { glDeleteBuffers(1, (const GLuint *)0x1234); }

static void *block_everything(void *unused) {
  const GLuint name = 7;
  glDeleteBuffers(1, &name);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, 0);
  errno = 77;
  give_bad_pointer();
  FACT("errno", errno);
  glDeleteBuffers(1, &name);
  return unused;
}

CASE(gives_bad_pointers_with_no_handler) {
  pthread_t thread;
  pthread_create(&thread, 0, block_everything, 0);
  pthread_join(thread, 0);
  give_bad_pointer();
  signal(SIGSEGV, SIG_IGN);
  give_bad_pointer();
}
