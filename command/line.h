/* gpufft run: the one command whose words are a pipeline's own syntax. */
#pragma once

#include "command/request.h"

int line_run(Request *request);
