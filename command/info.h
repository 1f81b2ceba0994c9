/* gpufft info. */
#pragma once

#include "command/request.h"

int info_run(Request *request);
