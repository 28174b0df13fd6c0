/* Runs the model y = Neg(x) on 3, and prints the result. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/onnx.h>

static const char bytes[] = "\x08\x08\x42\x02\x10\x11\x3a\x23"           /* versions */
                            "\x0a\x0b\x0a\x01x\x12\x01y\x22\x03Neg"      /* the node */
                            "\x5a\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01"  /* its input */
                            "\x62\x09\x0a\x01y\x12\x04\x0a\x02\x08\x01"; /* its output */

int main(void)
{
    tn_scope *scope = tn_scope_begin();
    const float three = 3;
    tn_tensor *x = tn_from_bytes(&three, sizeof three, TN_SHAPE(1), TN_OPTIONS(.dtype = TN_F32));
    tn_onnx_model *model = tn_onnx_open_bytes(bytes, sizeof bytes - 1, tn_tensor_device(x), NULL);
    tn_tensor *y = NULL;
    tn_scalar result = {0};
    bool ok = tn_onnx_run(model, &(tn_named_tensor){"x", x}, 1, &y, 1, NULL) == TN_OK &&
              tn_to_scalar(y, &result) == TN_OK;
    if (ok) {
        printf("%g\n", result.real);
    } else {
        fprintf(stderr, "%s\n", tn_last_error());
    }
    tn_onnx_close(model);
    tn_scope_end(scope);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
