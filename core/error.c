#include "core/error.h"

G_DEFINE_QUARK(gst_gpufft_error, gf_error)

GfNumber gf_number(double value) {
  static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
  GfNumber number;
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_ascii_formatd(number.text, sizeof number.text, formats[i], value);
    if (g_ascii_strtod(number.text, NULL) == value)
      break;
  }
  return number;
}

GfNumber gf_rounded_number(double value) {
  GfNumber number;
  g_ascii_formatd(number.text, sizeof number.text, "%.3g", value);
  return number;
}
