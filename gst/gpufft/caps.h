/* Caps to and from the descriptions in core/frame.h. */
#pragma once

#include "core/record.h"

#include <gst/video/video.h>

#define GF_FRAME_MEDIA_TYPE "video/x-sciframe"
#define GF_CLUSTER_MEDIA_TYPE "application/x-pixel-clusters"
#define GF_HISTOGRAM_MEDIA_TYPE "application/x-pixel-histogram"
#define GF_PROFILE_MEDIA_TYPE "application/x-profile"

/* Templates list only the required fields, so that short hand-written caps link. They leave the
 * limits to the readers below, whose errors can say what is wrong. */
#define GF_ANY_SIZE "width=(int)[1,MAX], height=(int)[1,MAX]"
#define GF_FRAME_CAPS_OF(formats) GF_FRAME_MEDIA_TYPE ", format=(string)" formats ", " GF_ANY_SIZE
#define GF_FRAME_CAPS                                                                              \
  GF_FRAME_CAPS_OF("{uint16,uint8,uint32,int16,int32,float32,float64,complex64,complex128}")
#define GF_FLOAT_CAPS GF_FRAME_CAPS_OF("{complex64,complex128,float32,float64}")
#define GF_STOCK_VIDEO_CAPS                                                                        \
  "video/x-raw, format=(string){GRAY16_LE,GRAY8,GRAY16_BE,I420,NV12,Y444}, " GF_ANY_SIZE           \
  "; video/x-raw(memory:CUDAMemory), format=(string){NV12,I420,Y444}, " GF_ANY_SIZE
/* What every element that takes frames takes. */
#define GF_INPUT_CAPS GF_FRAME_CAPS "; " GF_STOCK_VIDEO_CAPS
#define GF_CLUSTER_CAPS                                                                            \
  GF_CLUSTER_MEDIA_TYPE ", format=(string){float32,float64}, " GF_ANY_SIZE ", size=(int)[1,MAX]"
#define GF_HISTOGRAM_CAPS                                                                          \
  GF_HISTOGRAM_MEDIA_TYPE                                                                          \
  ", format=(string){uint32,uint8,uint16,uint64,float32,float64}, " GF_ANY_SIZE                    \
  ", bins=(int)[1,MAX]"
#define GF_PROFILE_CAPS                                                                            \
  GF_PROFILE_MEDIA_TYPE ", format=(string){float32,float64}, bins=(int)[1,MAX]"

/* Whether there are caps, fixed and of this media type. */
gboolean gf_caps_are(const GstCaps *caps, const char *media_type);
/* The same, for the media type of any kind of record. */
gboolean gf_caps_are_of_records(const GstCaps *caps);

/* Incoming records, or the luma of stock video. */
typedef struct {
  GfFrameInfo frame;
  gboolean is_video;
  GstVideoInfo video;
} GfInputInfo;

/* `caps` are fixed, and match GF_INPUT_CAPS or those of another kind of record. */
gboolean gf_input_info_from_caps(GfInputInfo *info, const GstCaps *caps, GError **error);
/* The same for caps from an application, which may be anything. */
gboolean gf_input_info_from_any_caps(GfInputInfo *info, const GstCaps *caps, GError **error);
/* States every field that `info` knows. */
GstCaps *gf_frame_info_to_caps(const GfFrameInfo *info);
/* Both change writable caps. The first adds those of the beam's fields that they lack. */
void gf_caps_default_to_beam(GstCaps *caps, const GfBeam *beam);
void gf_caps_remove_beam(GstCaps *caps);
/* Likewise. A width that the caps state alone means square pixels, and not `info`'s height. */
void gf_caps_default_to_pixel_size(GstCaps *caps, const GfFrameInfo *info);
void gf_caps_remove_pixel_size(GstCaps *caps);

/* For an element's one pad in that direction, named "src" or "sink". */
void gf_add_pad_template(GstElementClass *klass, GstPadDirection direction, const char *caps_text);
