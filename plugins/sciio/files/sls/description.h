/* What a master file says of its acquisition. */
#pragma once

#include "gst/gpufft/acquisition.h"
#include "plugins/sciio/detectors.h"

/* `fields` are as in fields.h. */
GfAcquisition *gf_sls_describe_run(GHashTable *fields, GfSlsDetector detector);
