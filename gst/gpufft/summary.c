#include "gst/gpufft/summary.h"

/* What has been given out is never changed, since other threads may be reading it. */
static void renew_common(GfSummary *self) {
  g_autoptr(GfAcquisition) old = self->common ? self->common : gf_acquisition_ref(self->last);
  self->common = gf_acquisition_copy(old);
}

void gf_summary_add(GfSummary *self, GfAcquisition *acquisition) {
  if (!acquisition || acquisition == self->last)
    return;
  if (self->last) {
    renew_common(self);
    gf_acquisition_keep_common(self->common, acquisition);
    /* Another summary's later acquisition includes the losses of its earlier ones. */
    if (acquisition->origin != self->last->origin)
      gf_acquisition_add_losses_to(self->last, &self->earlier);
    gf_acquisition_unref(self->last);
  }
  self->last = gf_acquisition_ref(acquisition);
}

GfAcquisition *gf_summary_acquisition(GfSummary *self) {
  if (!self->common)
    return self->last;
  GfLosses total = {0};
  gf_losses_add(&total, &self->earlier);
  gf_acquisition_add_losses_to(self->last, &total);
  renew_common(self);
  gf_acquisition_take_losses(self->common, &total);
  return self->common;
}

void gf_summary_clear(GfSummary *self) {
  g_clear_pointer(&self->last, gf_acquisition_unref);
  g_clear_pointer(&self->common, gf_acquisition_unref);
  gf_losses_clear(&self->earlier);
}
