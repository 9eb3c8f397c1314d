// Makes the calls of a script, into a driver that does nothing but return `result`.
//   any_values MEMORY ADDRESS SCRIPT    MEMORY is a file to map at ADDRESS, for the arguments to point into
// A line of the script is a function's name, its result, and a word for each register and stack slot.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WORDS = 24 };
extern uint64_t result;

#define EIGHT(w, at) w[at], w[at + 1], w[at + 2], w[at + 3], w[at + 4], w[at + 5], w[at + 6], w[at + 7]

int main(int argc, char **argv) {
  const int memory = open(argv[1], O_RDONLY);
  void *address = (void *)strtoull(argv[2], 0, 10);
  if (mmap(address, lseek(memory, 0, SEEK_END), PROT_READ, MAP_PRIVATE, memory, 0) != address ||
      !freopen(argv[3], "r", stdin))
    return 1;
  char name[100];
  while (scanf("%99s %" SCNu64, name, &result) == 2) {
    union {
      uint64_t words[WORDS];
      double floats[WORDS];
    } arguments;
    for (int i = 0; i < WORDS; i++)
      if (scanf("%" SCNu64, &arguments.words[i]) != 1)
        return 1;
    void (*function)(uint64_t, ...) = dlsym(RTLD_DEFAULT, name);
    function(EIGHT(arguments.words, 0), EIGHT(arguments.words, 8), EIGHT(arguments.words, 16),
             EIGHT(arguments.floats, 0));
  }
}
