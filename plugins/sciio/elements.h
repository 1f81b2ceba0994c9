/* The elements of the sciio plugin. */
#pragma once

#include <gst/base/gstbasesink.h>
#include <gst/base/gstpushsrc.h>

G_DECLARE_FINAL_TYPE(GstStackSrc, gst_stack_src, GST, STACK_SRC, GstPushSrc)
G_DECLARE_FINAL_TYPE(GstStackSink, gst_stack_sink, GST, STACK_SINK, GstBaseSink)
G_DECLARE_FINAL_TYPE(GstPictureSink, gst_picture_sink, GST, PICTURE_SINK, GstBaseSink)
GType gst_dectris_src_get_type(void);
GType gst_sls_src_get_type(void);

/* The paths that it reads beside the one that its location names. NULL while no file is open. */
GPtrArray *gst_stack_src_ref_other_files(GstStackSrc *self);
