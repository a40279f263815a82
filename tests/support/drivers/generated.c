// Scores the rows of rows.inc with model.h, and prints what export_runners.parse_lines reads.
#include <stdio.h>

#include "model.h"

static const model_row rows[] = {
#include "rows.inc"
};

int main(void) {
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
#ifdef REGRESSION
        printf(":%.17g", model_predict(&rows[row]));
#else
        double probabilities[model_N_CLASSES];
        for (const char *label = model_class(model_predict(&rows[row], probabilities)); *label; label++) {
            printf("%02x", (unsigned char)*label);
        }
        printf(":");
        for (int position = 0; position < model_N_CLASSES; position++) printf(" %.17g", probabilities[position]);
#endif
        printf("\n");
    }
    return 0;
}
