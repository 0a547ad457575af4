// Prints the boxes that an exported detector finds in a picture. There is no Python here.
#include <ATen/ATen.h>
#include <dlfcn.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <cstdio>
#include <fstream>

// A binary PPM with no comment, as [1, 3, H, W] from 0 to 1.
at::Tensor read_picture(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::string kind;
  int64_t width = 0, height = 0, brightest = 0;
  (file >> kind >> width >> height >> brightest).get();
  TORCH_CHECK(kind == "P6" && brightest == 255, path, " is no binary PPM of 8 bits");
  const at::Tensor pixels = at::empty({1, height, width, 3}, at::kByte);
  TORCH_CHECK(file.read(static_cast<char*>(pixels.data_ptr()), pixels.numel()), path,
              " is cut off");
  return pixels.permute({0, 3, 1, 2}).contiguous() / 255;
}

int main(int count, char** words) try {
  TORCH_CHECK(count == 4, "usage: detect LIBRARY DETECTOR.pt2 PICTURE.ppm");
  // Loading it registers the operator that the package calls.
  TORCH_CHECK(dlopen(words[1], RTLD_NOW), dlerror());
  torch::inductor::AOTIModelPackageLoader detector(words[2]);

  const std::vector<at::Tensor> found = detector.run({read_picture(words[3])});
  const at::Tensor boxes = found[0][0], scores = found[1][0], labels = found[2][0];
  for (int64_t i = 0; i < found[3].item<int64_t>(); ++i) {
    std::printf("label %d score %.3f box", labels[i].item<int>(), scores[i].item<double>());
    for (int j = 0; j < 4; ++j) std::printf(" %.1f", boxes[i][j].item<double>());
    std::printf("\n");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
