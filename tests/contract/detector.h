/* A detector on a free port of loopback, for dectrissrc's legacy protocol or for slssrc. */
#pragma once

#include "tests/support/array.h"

typedef struct Detector Detector;

Detector *detector_new(const char *source_factory);
void detector_free(Detector *detector);
int detector_port(const Detector *detector);
/* Waits for the source to connect. `series` counts from 0. */
void detector_send_series(Detector *detector, int series, const Array *frames);
