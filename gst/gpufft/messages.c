#include "gst/gpufft/messages.h"

/* Takes `text`. */
static void post(gpointer element, GstMessageType type, GQuark domain, int code, char *text) {
  gst_element_message_full(element, type, domain, code, text, NULL, __FILE__, GST_FUNCTION,
                           __LINE__);
}

void gf_post_error(gpointer element, const GError *error) {
  static const int resource_codes[] = {
      [GF_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
      [GF_ERROR_NO_DEVICE] = GST_RESOURCE_ERROR_NOT_FOUND,
      [GF_ERROR_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      [GF_ERROR_DEVICE] = GST_RESOURCE_ERROR_FAILED,
      [GF_ERROR_READ] = GST_RESOURCE_ERROR_READ,
      [GF_ERROR_WRITE] = GST_RESOURCE_ERROR_WRITE,
  };
  char *text = g_utf8_make_valid(error->message, -1);
  if (g_error_matches(error, GF_ERROR, GF_ERROR_INPUT))
    post(element, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, text);
  else
    post(element, GST_MESSAGE_ERROR, GST_RESOURCE_ERROR,
         error->domain == GF_ERROR ? resource_codes[error->code] : GST_RESOURCE_ERROR_FAILED, text);
}

void gf_post_warning(gpointer element, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  post(element, GST_MESSAGE_WARNING, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
       g_strdup_vprintf(format, arguments));
  va_end(arguments);
}

void gf_post_info(gpointer element, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  post(element, GST_MESSAGE_INFO, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
       g_strdup_vprintf(format, arguments));
  va_end(arguments);
}
