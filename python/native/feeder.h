/* Sends a runner its input. One thread uses it at a time, and only once `runner_has_fed`. */
#pragma once

#include "python/native/runner.h"

Feeder *feeder_new(Runner *runner);
/* The runner has stopped. */
void feeder_free(Feeder *feeder);

/* Takes `sample`. When `runner_has_fed` again, all reads of its memory are queued, and a failure
 * is the runner's. */
void feeder_send(Feeder *feeder, GstSample *sample);
void feeder_send_end(Feeder *feeder);
