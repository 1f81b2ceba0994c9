/* What a source knows of an acquisition, beyond what the caps say. Nothing here depends on the
 * frames' geometry, so it stays true through every operation. */
#pragma once

#include "core/frame.h"

/* Paths are NeXus's, from the NXentry. */
#define GF_DETECTOR "instrument/detector/"

/* A text, or a number with its units. */
typedef struct {
  char *path;
  char *text; /* NULL for a number */
  double number;
  char *units; /* NULL: none */
} GfField;

#define GF_MOST_LISTED_FRAMES (1u << 20)

typedef struct {
  guint64 count;
  GArray *numbers; /* of guint64, as far as they are known; NULL while there is none */
} GfLostFrames;

/* Start it as {0}. */
typedef struct {
  GfLostFrames missing, incomplete;
} GfLosses;

void gf_lost_frames_list(GfLostFrames *self, const guint64 *numbers, gsize count);
void gf_losses_add(GfLosses *total, const GfLosses *more);
void gf_losses_clear(GfLosses *losses);

/* The source fills it in before its first buffer. After that only the losses change. */
typedef struct {
  GArray *fields;       /* of GfField */
  char *scan;           /* the same for frames whose positions can be compared; or NULL */
  double magnification; /* the detector's pixel size over that in the caps; 0: they are the same */
  gboolean faces_beam;  /* the detector is known to stand at right angles to the beam */

  /* private */
  int references;
  int origin; /* a copy has the same, and no other has */
  GMutex mutex;
  GfLosses losses;
  gboolean has_begun, has_final_losses;
  guint64 next, gaps;
} GfAcquisition;

GfAcquisition *gf_acquisition_new(void);
GfAcquisition *gf_acquisition_ref(GfAcquisition *self);
void gf_acquisition_unref(GfAcquisition *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfAcquisition, gf_acquisition_unref)

/* These ignore a path that is already set, an empty or NULL text, and a number that is not finite.
 */
void gf_acquisition_set_text(GfAcquisition *self, const char *path, const char *text);
void gf_acquisition_set_number(GfAcquisition *self, const char *path, double number,
                               const char *units);
/* NULL if it is not set. */
const GfField *gf_acquisition_find(const GfAcquisition *self, const char *path);

/* Without the losses. */
GfAcquisition *gf_acquisition_copy(const GfAcquisition *self);
/* For frames of both, in that order: forgets all but the start time where `later` differs. */
void gf_acquisition_keep_common(GfAcquisition *self, const GfAcquisition *later);

/* The rest may be called from any thread. */

/* Frames that came, whole or not. The numbers that are passed over become gaps, which a late frame
 * may fill. With `first` equal to `end` it marks where the numbers start or end. */
void gf_acquisition_note_frames(GfAcquisition *self, guint64 first, guint64 end,
                                gboolean are_incomplete);
/* The source's own totals. The gaps are listed as missing unless there are more of them than that,
 * as in a preview. */
void gf_acquisition_count_losses(GfAcquisition *self, guint64 missing, guint64 incomplete);
/* Takes the losses that a recording lists. The two functions above then change nothing. */
void gf_acquisition_take_losses(GfAcquisition *self, GfLosses *losses);
void gf_acquisition_add_losses_to(GfAcquisition *self, GfLosses *total);

/* What is known of one frame. NAN is unknown. */
typedef struct {
  double angle;    /* of the sample, in degrees */
  double time;     /* at which the exposure began, in seconds on the detector's clock */
  double key;      /* NXtomo's image_key_control */
  double position; /* among all the images of the scan, darks and flats included */
} GfFrameFacts;

#define GF_NO_FACTS ((GfFrameFacts){NAN, NAN, NAN, NAN})
