#include "cpu/lines.h"

#include <fftw3.h>

#if GF_IN_DOUBLE
#define FFTW(name) fftw_##name
#else
#define FFTW(name) fftwf_##name
#endif

static gpointer lock_planner(gpointer unused) {
  /* FFTW's own lock, so that it also covers an application that uses FFTW. */
  FFTW(make_planner_thread_safe)();
  return NULL;
}

LineFft *line_fft_new(int length, gboolean inverse) {
  static GOnce once = G_ONCE_INIT;
  g_once(&once, lock_planner, NULL);

  FFTW(complex) *from = FFTW(alloc_complex)(length), *to = FFTW(alloc_complex)(length);
  /* Measuring would gain a sixth, at a quarter of a second a plan and rounding that varies. */
  FFTW(plan)
  plan = FFTW(plan_dft_1d)(length, from, to, inverse ? FFTW_BACKWARD : FFTW_FORWARD,
                           FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
  FFTW(free)(from);
  FFTW(free)(to);
  return (LineFft *)plan;
}

void line_fft_run(const LineFft *fft, GfComplex *from, GfComplex *to) {
  FFTW(execute_dft)((FFTW(plan))fft, (FFTW(complex) *)from, (FFTW(complex) *)to);
}

void line_fft_free(LineFft *fft) {
  if (fft)
    FFTW(destroy_plan)((FFTW(plan))fft);
}
