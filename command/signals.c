#include "command/signals.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static atomic_int caught;
static atomic_llong caught_at; /* in milliseconds */

static void die_of(int number) {
  (void)signal(number, SIG_DFL);
  (void)raise(number);
}

/* timeout(1) sends each signal twice in a row, which is no second wish. */
static void on_signal(int number) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  long long now = time.tv_sec * 1000LL + time.tv_nsec / 1000000;
  if (!caught) {
    caught_at = now;
    caught = number;
  } else if (number == SIGINT && now - caught_at >= 1000) {
    die_of(number);
  }
}

void signals_catch(void) {
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, on_hangup;
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  /* Under nohup, the run is to go on. */
  if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
    sigaction(SIGHUP, &action, NULL);
  /* Ctrl-C also ends the reader of a pipe, and a line written there must not cost the files. */
  (void)signal(SIGPIPE, SIG_IGN);
}

int signals_caught(void) {
  return caught;
}

void signals_die_of(int number) {
  (void)fflush(NULL);
  die_of(number);
}
