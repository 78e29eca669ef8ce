"""The scene peer: read with OpenCV and run MOG2, keeping nothing."""

import sys

import cv2

video, subtractor = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
while (frame := video.read()[1]) is not None:
    subtractor.apply(frame)
