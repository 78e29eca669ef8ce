"""The face peer: MediaPipe 0.10.21's FaceMesh with refined landmarks, fed by OpenCV's reader."""

import sys

import cv2
import mediapipe

video = cv2.VideoCapture(sys.argv[1])
mesh = mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=int(sys.argv[2]), refine_landmarks=True)
found = 0
while (frame := video.read()[1]) is not None:
    found += len(mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks or ())
print(found)
