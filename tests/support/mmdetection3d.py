"""Runs mmdetection3d's configs on made-up scenes, with random weights."""

import re

import numpy as np
import torch

from support import openmmlab

CAMERA = np.float32([[100, 0, 64, 0], [0, 100, 64, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
LIDAR_TO_CAMERA = np.float32([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
SIDE, POINTS, OBJECTS = 128, 4200, 4
# One of each family that needs no sparse convolution. H3DNet's backward pass fails in its own
# code, and MV-FCOS3D takes several cameras.
CONFIGS = [
    "3dssd/3dssd_4xb4_kitti-3d-car",
    "centerpoint/centerpoint_pillar02_second_secfpn_8xb4-cyclic-20e_nus-3d",
    "dgcnn/dgcnn_4xb32-cosine-100e_s3dis-seg_test-area5",
    "dynamic_voxelization/pointpillars_dv_secfpn_8xb6-160e_kitti-3d-car",
    "fcos3d/fcos3d_r101-caffe-dcn_fpn_head-gn_8xb2-1x_nus-mono3d",
    "free_anchor/pointpillars_hv_fpn_head-free-anchor_sbn-all_8xb4-2x_nus-3d",
    "groupfree3d/groupfree3d_head-L6-O256_4xb8_scannet-seg",
    "imvotenet/imvotenet_stage2_8xb16_sunrgbd-3d",
    "imvoxelnet/imvoxelnet_8xb4_kitti-3d-car",
    "nuimages/mask-rcnn_r50_fpn_1x_nuim",
    "paconv/paconv_ssg-cuda_8xb8-cosine-200e_s3dis-seg",
    "pgd/pgd_r101_fpn-head_dcn_16xb3_waymoD5-mv-mono3d",
    "point_rcnn/point-rcnn_8xb2_kitti-3d-3class",
    "pointnet2/pointnet2_ssg_2xb16-cosine-50e_s3dis-seg",
    "pointpillars/pointpillars_hv_secfpn_8xb6-160e_kitti-3d-car",
    "regnet/pointpillars_hv_regnet-400mf_secfpn_sbn-all_8xb4-2x_nus-3d",
    "smoke/smoke_dla34_dlaneck_gn-all_4xb8-6x_kitti-mono3d",
    "ssn/ssn_hv_secfpn_sbn-all_16xb2-2x_nus-3d",
    "votenet/votenet_8xb8_scannet-3d",
]


def config_of(name):
    from mmengine import Config

    return Config.fromfile(openmmlab.configs_of("mmdet3d") / f"{name}.py")


def _first(pattern, node, default):
    found = re.search(pattern, str(node))
    return int(found[1]) if found else default


def _point_width(model):
    if "pts_backbone" in model and "pts_voxel_encoder" not in model:
        return model.pts_backbone.in_channels
    encoder = next(
        model[k] for k in ("voxel_encoder", "pts_voxel_encoder", "backbone") if k in model
    )
    return encoder.get("in_channels") or encoder.get("num_features", 4)


def _lidar_truth(sample, config, kind, classes):
    """Boxes ahead of the sensor, and points on them and around."""
    from mmdet3d.structures import DepthInstance3DBoxes, LiDARInstance3DBoxes

    size = torch.tensor([3.9, 1.6, 1.6] if kind == "lidar" else [0.8, 0.8, 0.8])
    low, span = ([8, -4, -1.7], [20, 8, 0]) if kind == "lidar" else ([-2, 1, 0], [4, 4, 0])
    bottoms = torch.tensor(low) + torch.rand(OBJECTS, 3) * torch.tensor(span)
    has_speed = config.dataset_type in ("NuScenesDataset", "LyftDataset")
    width = 9 if has_speed and "'code_size': 7" not in str(config.model) else 7
    boxes = torch.cat([bottoms, size.expand(OBJECTS, 3), torch.rand(OBJECTS, width - 6) / 4], 1)
    owner = torch.randint(OBJECTS, [POINTS])
    within = (torch.rand(POINTS, 3) - torch.tensor([0.5, 0.5, 0])) * size
    within[POINTS // 2 :, :2] *= 5
    owner_or_none = torch.where(torch.arange(POINTS) < POINTS // 2, owner, OBJECTS)
    box_type = LiDARInstance3DBoxes if kind == "lidar" else DepthInstance3DBoxes
    sample.set_metainfo({"box_type_3d": box_type})
    sample.gt_instances_3d.bboxes_3d = box_type(boxes, box_dim=width)
    sample.gt_pts_seg.pts_instance_mask = owner_or_none
    labels = torch.cat([sample.gt_instances_3d.labels_3d, torch.tensor([classes])])
    sample.gt_pts_seg.pts_semantic_mask = labels[owner_or_none]
    return bottoms[owner] + within


def _camera_truth(sample, config):
    from mmdet3d.structures import CameraInstance3DBoxes

    truth, corners = sample.gt_instances_3d, sample.gt_instances.bboxes
    truth.centers_2d, truth.depths = (corners[:, :2] + corners[:, 2:]) / 2, 9 + torch.rand(OBJECTS)
    centres = torch.cat([(truth.centers_2d - 64) / 100, torch.ones(OBJECTS, 1)], 1)
    width = 9 if config.dataset_type == "NuScenesDataset" else 7
    boxes = torch.cat([centres * truth.depths[:, None], 1 + torch.rand(OBJECTS, width - 3)], 1)
    truth.bboxes_3d = CameraInstance3DBoxes(boxes, box_dim=width, origin=(0.5, 0.5, 0.5))
    truth.attr_labels = torch.zeros(OBJECTS, dtype=torch.long)
    sample.set_metainfo({"box_type_3d": CameraInstance3DBoxes})


def _scene(config):
    from mmdet3d.structures import Det3DDataSample, PointData
    from mmengine.structures import InstanceData

    model, inputs = config.model, {}
    classes = _first(r"num_classes': (\d+)", model, 1)
    labels, low = torch.randint(classes, [OBJECTS]), torch.rand(OBJECTS, 2) * 60
    sample = Det3DDataSample(
        gt_instances=InstanceData(bboxes=torch.cat([low, low + 40], 1), labels=labels),
        gt_instances_3d=InstanceData(labels_3d=labels),
        gt_pts_seg=PointData(),
        eval_ann_info=None,
    )
    projection = CAMERA @ LIDAR_TO_CAMERA
    sample.set_metainfo(
        dict.fromkeys(("img_shape", "ori_shape"), (SIDE, SIDE))
        | dict(
            cam2img=CAMERA, lidar2img=projection, depth2img=projection[:3, :3], scale_factor=(1, 1)
        )
        | dict(trans_mat=np.eye(3, dtype=np.float32), affine_aug=False)
    )
    if "mean" in model.data_preprocessor:
        inputs["img"] = torch.rand(3, SIDE, SIDE) * 255
    if "Mono" in model.type:
        _camera_truth(sample, config)
        return inputs, sample
    is_indoors = re.search("SUNRGBD|ScanNet|S3DIS", config.dataset_type)
    points = _lidar_truth(sample, config, "depth" if is_indoors else "lidar", classes)
    if model.type != "ImVoxelNet":
        inputs["points"] = torch.cat([points, torch.rand(POINTS, _point_width(model) - 3)], 1)
    return inputs, sample


def _batch(config, count):
    torch.manual_seed(1)
    np.random.seed(1)
    inputs, samples = zip(*(_scene(config) for _ in range(count)), strict=True)
    return {"inputs": {k: [x[k] for x in inputs] for k in inputs[0]}, "data_samples": [*samples]}


def run(name):
    """The scores or logits that `family/file` predicts, and its losses and gradients."""
    config = config_of(name)
    if config.dataset_type == "CocoDataset":  # These configs lack the usual preprocessor.
        preprocessor = dict(
            type="mmdet.DetDataPreprocessor", mean=[128] * 3, std=[64] * 3, pad_seg=True
        )
        return openmmlab.results_of(
            openmmlab.build(f"mmdet3d/{name}", data_preprocessor=preprocessor)
        )
    is_segmenter = config.model.type == "EncoderDecoder3D"
    changes = {"test_cfg.mode": "whole"} if is_segmenter else {}
    if "n_voxels" in config.model:
        changes["n_voxels"] = [24, 24, config.model.n_voxels[2]]
    model = openmmlab.build(f"mmdet3d/{name}", **changes)
    model.eval()
    with torch.no_grad():
        (found,) = model.val_step(_batch(config, 1))
    if is_segmenter:
        results = {"logits": found.pts_seg_logits.pts_seg_logits[:, ::100]}
    else:
        results = {"scores": found.pred_instances_3d.scores_3d.sort(descending=True).values[:20]}
    return openmmlab.with_training(results, model, _batch(config, 2))
