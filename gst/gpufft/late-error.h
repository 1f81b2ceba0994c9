/* The error of a run that has ended badly, but whose results are worth keeping. An application
 * stops at an error, so this one waits until EOS has reached the end of every branch. */
#pragma once

#include <gst/gst.h>

/* For the streaming thread, before it passes EOS on. A run has one cause of failure, so this does
 * nothing after another error of ours. If the pipeline is being stopped, which is the application's
 * own decision, the text is only a warning. */
void gf_post_error_at_end(gpointer element, const GError *error);

/* Posts the element's error now, if that still waits. The base classes call this at a stop. */
void gf_settle_late_error(gpointer element);
