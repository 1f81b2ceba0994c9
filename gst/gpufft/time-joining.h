/* The elements before a band along time leave their work to it: gpufft, a gpusvd before that, and a
 * gpufresnel before either. The band then runs it all as gf_op_doppler.
 *
 * Each defers its frames (deferred.h), which hold its input, deferred or not. So a probe, or a
 * neighbour whose settings have changed meanwhile, gets true frames. A term (queries.h) only tells
 * an element whether deferring is worth while. It describes the steps so far, and each element
 * adds its own and proposes it to the next. */
#pragma once

#include "core/operations/doppler.h"
#include "gst/gpufft/deferred-job.h"
#include "gst/gpufft/element.h"

/* In `configure`, once the task is prepared: whether a band would take over work that starts so. */
gboolean gf_element_offer_to_band(GfElement *self, GfDopplerSpec start);

/* In `accepts`: FALSE for another term. `precision` is the value of the element's property. */
gboolean gf_term_get_doppler(const GstStructure *term, int precision, GfDopplerSpec *so_far);
gboolean gf_element_propose_doppler(GfElement *self, GfDopplerSpec so_far);

/* `buffer` gets a bare one with the order for the whole input, or stays NULL where the element must
 * run it itself this time. The order needs no `in` or `frames`. */
gboolean gf_element_leave_to_band(GfElement *self, GfInput *input, GfOrder order,
                                  GstBuffer **buffer, GError **error);

/* The work that has been left to a band. It holds the job's memory. Start it as {0}. */
typedef struct {
  GfDopplerSpec spec;
  GfDopplerParameters parameters; /* but for the band's */
  GfJob job;                      /* its `in` and `gap_counts` */

  /* private */
  GSList *steps;
  GstBuffer *input; /* of the first, unless that has its `in` */
} GfLeftWork;

/* FALSE if the input is no such work. */
gboolean gf_element_take_left_work(GfElement *self, GfInput *input, gboolean band_is_symmetric,
                                   GfLeftWork *work);
void gf_left_work_clear(GfLeftWork *work);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfLeftWork, gf_left_work_clear)
