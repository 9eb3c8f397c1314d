// Programs with many threads or processes. Their marks count up in the order that they are made.
#include "scenario.h"
#include <semaphore.h>
#include <sys/wait.h>

enum { THREADS = 64, LAPS = 100 };
static sem_t turns[THREADS];
static int next_mark;

static void *take_turns(void *own) {
  sem_t *turn = own;
  for (int lap = 0; lap < LAPS; lap++) {
    sem_wait(turn);
    mark(next_mark++);
    sem_post(&turns[(turn - turns + 1) % THREADS]);
    glFlush();
  }
  return 0;
}

CASE(many_threads) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    sem_init(&turns[i], 0, i == 0);
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], 0, take_turns, &turns[i]);
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], 0);
}

enum { BUSY_THREADS = 12, BUSY_LAPS = 5000 };

static void *mark_amid_noise(void *lock) {
  for (int lap = 0; lap < BUSY_LAPS; lap++) {
    pthread_mutex_lock(lock);
    mark(next_mark++);
    pthread_mutex_unlock(lock);
    for (int i = 0; i < 10; i++)
      glActiveTexture(rand());
  }
  return 0;
}

// Each writes more than its ring holds.
CASE(busy_threads) {
  pthread_t threads[BUSY_THREADS];
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  for (int i = 0; i < BUSY_THREADS; i++)
    pthread_create(&threads[i], 0, mark_amid_noise, &lock);
  for (int i = 0; i < BUSY_THREADS; i++)
    pthread_join(threads[i], 0);
}

static void *mark_once(void *unused) {
  mark(next_mark++);
  return unused;
}

static void mark_on_a_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, mark_once, 0);
  pthread_join(thread, 0);
}

CASE(short_lived_threads) {
  while (next_mark < 10000)
    mark_on_a_thread();
}

CASE(forks_and_execs) {
  mark(0);
  if (!fork()) {
    mark(1);
    execl("/proc/self/exe", "processes", "after_exec", NULL);
    _exit(1);
  }
  wait(0);
  mark(3);
}

CASE(after_exec) { mark(2); }

static void close_everything(void) {
  for (int descriptor = 0; descriptor < 1024; descriptor++)
    close(descriptor);
}

CASE(closes_every_descriptor) {
  close_everything();
  mark(next_mark++);
  if (dup(0) >= 0 || dup(3) >= 0)
    exit(1);
  close_everything();
  mark_on_a_thread();
  clearenv();
  if (!fork()) {
    mark(next_mark);
    _exit(0);
  }
  wait(0);
}

// The child runs on once its input ends.
CASE(leaves_a_child) {
  int started[2];
  if (pipe(started))
    exit(1);
  if (fork())
    exit(read(started[0], &(char){0}, 1) != 1);
  mark(0);
  if (write(started[1], "", 1) != 1)
    exit(1);
  getchar();
  mark_up_to(400000);
  puts("finished");
}
