/* gpufft view: the live picture in a browser.
 *
 * The input runs as for `gpufft record`, or is read from its file on demand. The recipe and the
 * picture are no part of that pipeline: they run in the studio, on the frames that it has time for.
 */
#pragma once

#include "command/request.h"

extern const GOptionEntry view_options[];

int view_run(Request *request);
